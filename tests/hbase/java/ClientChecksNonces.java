import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.Socket;
import java.net.SocketException;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicBoolean;
import javax.net.SocketFactory;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hbase.client.Append;
import org.apache.hadoop.hbase.client.Connection;
import org.apache.hadoop.hbase.client.ConnectionFactory;
import org.apache.hadoop.hbase.client.ResultScanner;
import org.apache.hadoop.hbase.client.RowMutations;
import org.apache.hadoop.hbase.client.Scan;
import org.apache.hadoop.hbase.client.Table;

/** Writes whose replies are lost, so that the client sends them again. */
final class ClientChecksNonces extends ClientChecksBase {
  private static final AtomicBoolean losesNextReply = new AtomicBoolean();

  /**
   * Stands between the client and the server. A proxy on a port of its own would be passed by,
   * since a client dials whatever address hbase:meta gives it.
   */
  static final class LossySockets extends SocketFactory {
    @Override
    public Socket createSocket() {
      return new Socket() {
        @Override
        public InputStream getInputStream() throws IOException {
          return new FilterInputStream(super.getInputStream()) {
            @Override
            public int read(byte[] bytes, int offset, int length) throws IOException {
              int count = super.read(bytes, offset, length);
              if (losesNextReply.getAndSet(false)) {
                throw new SocketException("the reply was lost");
              }
              return count;
            }
          };
        }
      };
    }

    @Override
    public Socket createSocket(String host, int port) {
      throw new UnsupportedOperationException();
    }

    @Override
    public Socket createSocket(String host, int port, InetAddress local, int localPort) {
      throw new UnsupportedOperationException();
    }

    @Override
    public Socket createSocket(InetAddress host, int port) {
      throw new UnsupportedOperationException();
    }

    @Override
    public Socket createSocket(InetAddress host, int port, InetAddress local, int localPort) {
      throw new UnsupportedOperationException();
    }
  }

  static void addTo(Support.Checks checks) {
    checks.add("lostReplies", ClientChecksNonces::lostReplies);
  }

  /** Makes `call` lose its first reply. The get before it has the client find the region. */
  private static <T> T twice(Table lossy, Callable<T> call) throws Exception {
    lossy.get(get("nonce"));
    losesNextReply.set(true);
    T result = call.call();
    expect(false, losesNextReply.get());
    return result;
  }

  private static void lostReplies() throws Exception {
    Configuration configuration = Support.configuration();
    configuration.set("hbase.rpc.client.impl", "org.apache.hadoop.hbase.ipc.BlockingRpcClient");
    configuration.set("hadoop.rpc.socket.factory.class.default", LossySockets.class.getName());
    try (Connection other = ConnectionFactory.createConnection(configuration);
         Table lossy = other.getTable(NAME)) {
      expect(1L, count(twice(lossy, () -> lossy.increment(increment("nonce", 1)))));
      Append append = new Append(b("nonce")).addColumn(Z, Q, b("x"));
      expect("z:q=x", show(twice(lossy, () -> lossy.append(append))));
      RowMutations both = RowMutations.of(List.of(put("nonce", "b:q=v"), increment("nonce", 10)));
      expect(11L, count(twice(lossy, () -> lossy.mutateRow(both))));
      Object[] results = new Object[2];
      twice(lossy, () -> {
        lossy.batch(List.of(increment("nonce", 100), increment("nonce-2", 5)), results);
        return null;
      });
      expect(111L, count(results[0]));
      expect(5L, count(results[1]));
      expect(111L, count(table.get(get("nonce"))));

      // A scan whose reply is lost goes on from the last row that did arrive.
      Scan scan = new Scan().setStartStopRowForPrefixScan(b("nonce")).setCaching(1);
      try (ResultScanner scanner = lossy.getScanner(scan)) {
        expect(b("nonce"), scanner.next().getRow());
        expect(b("nonce-2"), twice(lossy, scanner::next).getRow());
        expect(null, scanner.next());
      }
    }
  }

  private ClientChecksNonces() {}
}
