import java.sql.DriverManager;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hbase.HBaseConfiguration;
import org.apache.phoenix.queryserver.server.QueryServer;
import org.apache.phoenix.queryserver.server.ServerCustomizersFactory;
import org.apache.phoenix.util.InstanceResolver;
import org.eclipse.jetty.server.ServerConnector;

/** The Phoenix Query Server, which has no setting for the address that it listens on. Arguments: port, serialization. */
public class LoopbackQueryServer {
  public static void main(String[] arguments) throws Exception {
    ServerCustomizersFactory onLoopback = (settings, avatica) ->
        List.of(jetty -> ((ServerConnector) jetty.getConnectors()[0]).setHost("127.0.0.1"));
    InstanceResolver.getSingleton(ServerCustomizersFactory.class, onLoopback);

    // The first connection creates Phoenix's own tables, which takes longer than the connector waits for a call.
    DriverManager.getConnection("jdbc:phoenix").close();

    Configuration settings = HBaseConfiguration.create();
    settings.set("phoenix.queryserver.http.port", arguments[0]);
    settings.set("phoenix.queryserver.serialization", arguments[1]);
    QueryServer server = new QueryServer(new String[0], settings);
    new Thread(server).start();
    server.awaitRunning();
    System.out.println("The Query Server listens.");
  }
}
