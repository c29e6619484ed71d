<!-- Only names the jars of Google's Java client, which the programs here use. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>stele</groupId>
  <artifactId>bigtable-client</artifactId>
  <version>1</version>
  <dependencies>
    <dependency>
      <groupId>com.google.cloud</groupId>
      <artifactId>google-cloud-bigtable</artifactId>
      <version>2.83.0</version>
    </dependency>
  </dependencies>
</project>
