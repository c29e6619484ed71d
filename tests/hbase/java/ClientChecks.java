import java.util.Arrays;

/**
 * Reads and writes through the stock clients. With "hbase" it runs the checks that hold for HBase
 * too, and with "stele" also those that need the table which test_client.py makes.
 *
 * <p>Usage: ClientChecks hbase|stele [CHECK...]
 */
final class ClientChecks {
  public static void main(String[] arguments) throws Exception {
    Support.Checks checks = new Support.Checks();
    ClientChecksBase.open();
    ClientChecksRows.addTo(checks);
    ClientChecksBatches.addTo(checks);
    ClientChecksScans.addTo(checks);
    ClientChecksNonces.addTo(checks);
    if (arguments[0].equals("stele")) {
      ClientChecksStele.addTo(checks);
    }
    checks.runAndExit(Arrays.copyOfRange(arguments, 1, arguments.length));
  }

  private ClientChecks() {}
}
