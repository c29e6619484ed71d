import com.google.cloud.bigtable.admin.v2.BigtableTableAdminClient;
import com.google.cloud.bigtable.admin.v2.BigtableTableAdminSettings;
import com.google.cloud.bigtable.data.v2.BigtableDataClient;
import com.google.cloud.bigtable.data.v2.BigtableDataSettings;
import java.io.IOException;
import java.util.Scanner;

/** Uses Google's Java client as an application would. ../test_clients.py says how it is driven. */
public final class Driver {
  private static final Scanner INPUT = new Scanner(System.in);

  public static void main(String[] arguments) throws IOException {
    String[] address = System.getenv("BIGTABLE_EMULATOR_HOST").split(":");
    String host = address[0];
    int port = Integer.parseInt(address[1]);
    var dataSettings = BigtableDataSettings.newBuilderForEmulator(host, port)
                           .setProjectId("p")
                           .setInstanceId(arguments[0]);
    var adminSettings = BigtableTableAdminSettings.newBuilderForEmulator(host, port)
                            .setProjectId("p")
                            .setInstanceId(arguments[0]);
    try (var data = BigtableDataClient.create(dataSettings.build());
         var admin = BigtableTableAdminClient.create(adminSettings.build())) {
      while (INPUT.hasNextLine()) {
        try {
          new Scenarios(data, admin, INPUT.nextLine()).run();
          System.out.println("ok");
        } catch (Exception | AssertionError failure) {
          failure.printStackTrace();
          System.out.println("failed");
        }
      }
    }
  }

  static void restartServer() {
    System.out.println("restart");
    INPUT.nextLine();
  }
}
