import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hbase.HBaseConfiguration;
import org.apache.hadoop.hbase.client.Put;
import org.apache.hadoop.hbase.client.Result;
import org.apache.hadoop.hbase.io.ImmutableBytesWritable;
import org.apache.hadoop.hbase.mapreduce.TableInputFormat;
import org.apache.hadoop.hbase.mapreduce.TableOutputFormat;
import org.apache.hadoop.hbase.util.Bytes;
import org.apache.hadoop.mapreduce.Job;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaSparkContext;
import scala.Tuple2;

/** Sums `sales`' column f:amount by f:city into `totals`, and prints how many splits it read. */
final class SparkJob {
  private static final byte[] F = Bytes.toBytes("f");

  private SparkJob() {}

  private static String column(Result row, String qualifier) {
    return Bytes.toString(row.getValue(F, Bytes.toBytes(qualifier)));
  }

  private static Tuple2<ImmutableBytesWritable, Put> toPut(Tuple2<String, Long> total) {
    Put put = new Put(Bytes.toBytes(total._1()));
    put.addColumn(F, Bytes.toBytes("total"), Bytes.toBytes(total._2().toString()));
    return new Tuple2<>(new ImmutableBytesWritable(), put);
  }

  public static void main(String[] arguments) throws Exception {
    Configuration hbase = HBaseConfiguration.create();
    for (String name : System.getProperties().stringPropertyNames()) {
      if (name.startsWith("hbase.")) {
        hbase.set(name, System.getProperty(name));
      }
    }
    hbase.set(TableInputFormat.INPUT_TABLE, "sales");
    hbase.set(TableOutputFormat.OUTPUT_TABLE, "totals");
    Job output = Job.getInstance(hbase);
    output.setOutputFormatClass(TableOutputFormat.class);

    SparkConf settings = new SparkConf()
                             .setAppName("totals")
                             .setMaster("local[2]")
                             .set("spark.ui.enabled", "false")
                             .set("spark.driver.host", "127.0.0.1")
                             .set("spark.driver.bindAddress", "127.0.0.1");
    try (JavaSparkContext spark = new JavaSparkContext(settings)) {
      JavaPairRDD<ImmutableBytesWritable, Result> sales = spark.newAPIHadoopRDD(
          hbase, TableInputFormat.class, ImmutableBytesWritable.class, Result.class);
      System.out.println("splits " + sales.getNumPartitions());
      sales.values()
          .mapToPair(row -> new Tuple2<>(column(row, "city"), Long.valueOf(column(row, "amount"))))
          .reduceByKey(Long::sum)
          .mapToPair(SparkJob::toPut)
          .saveAsNewAPIHadoopDataset(output.getConfiguration());
    }
  }
}
