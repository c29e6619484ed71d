<!-- Only names the jars that GraphJob.java uses. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>stele</groupId>
  <artifactId>janusgraph</artifactId>
  <version>1</version>
  <dependencies>
    <dependency>
      <groupId>org.janusgraph</groupId>
      <artifactId>janusgraph-hbase</artifactId>
      <version>1.1.0</version>
    </dependency>
  </dependencies>
</project>
