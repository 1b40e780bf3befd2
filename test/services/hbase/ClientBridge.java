import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Executors;
import org.apache.hadoop.hbase.CellUtil;
import org.apache.hadoop.hbase.DoNotRetryIOException;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.*;
import org.apache.hbase.thirdparty.com.google.gson.Gson;

/** Lets the gateway's double call HBase's own client. Bytes travel as Latin-1 text. The argument is a port. */
public class ClientBridge {
  static class Row {
    String key;
    List<List<String>> cells = new ArrayList<>();
  }

  static class Call extends Row {
    String action, table, end;
    List<String> families, condition;
    int limit = -1;
  }

  static final Gson GSON = new Gson();
  static Connection connection;

  public static void main(String[] arguments) throws IOException {
    System.setProperty("sun.net.httpserver.nodelay", "true");
    connection = ConnectionFactory.createConnection();
    HttpServer server = HttpServer.create(new InetSocketAddress("127.0.0.1", Integer.parseInt(arguments[0])), 0);
    server.createContext("/", ClientBridge::answer);
    server.setExecutor(Executors.newCachedThreadPool());
    server.start();
    System.out.println("The bridge listens.");
  }

  static void answer(HttpExchange exchange) throws IOException {
    String request = new String(exchange.getRequestBody().readAllBytes(), StandardCharsets.UTF_8);
    Map<String, Object> reply;
    try {
      reply = Map.of("result", run(GSON.fromJson(request, Call.class)));
    } catch (Exception error) {
      reply = Map.of(
          "exception", error.toString(),
          "isFinal", error instanceof DoNotRetryIOException,
          "isUnchecked", error instanceof RuntimeException);
    }
    byte[] body = GSON.toJson(reply).getBytes(StandardCharsets.UTF_8);
    exchange.sendResponseHeaders(200, body.length);
    exchange.getResponseBody().write(body);
    exchange.close();
  }

  static Object run(Call call) throws IOException {
    TableName name = TableName.valueOf(call.table);
    try (Table table = connection.getTable(name); Admin admin = connection.getAdmin()) {
      switch (call.action) {
        case "create" -> admin.createTable(descriptorOf(name, call.families));
        case "disable" -> admin.disableTable(name);
        case "put" -> table.put(putOf(call));
        case "checkAndPut" -> { return table.checkAndMutate(guardedPutOf(call)).isSuccess(); }
        case "get" -> { return rowOf(table.get(getOf(call))); }
        case "scan" -> { return scan(table, call); }
        default -> throw new IllegalArgumentException(call.action);
      }
      return true;
    }
  }

  static TableDescriptor descriptorOf(TableName name, List<String> families) {
    TableDescriptorBuilder table = TableDescriptorBuilder.newBuilder(name);
    for (String family : families) table.setColumnFamily(ColumnFamilyDescriptorBuilder.of(family));
    return table.build();
  }

  static Put putOf(Row row) {
    Put put = new Put(bytes(row.key));
    for (List<String> cell : row.cells) put.addColumn(bytes(cell.get(0)), bytes(cell.get(1)), bytes(cell.get(2)));
    return put;
  }

  static CheckAndMutate guardedPutOf(Call call) {
    List<String> cell = call.condition;
    return CheckAndMutate.newBuilder(bytes(call.key))
        .ifEquals(bytes(cell.get(0)), bytes(cell.get(1)), bytes(cell.get(2)))
        .build(putOf(call));
  }

  static Get getOf(Call call) {
    Get get = new Get(bytes(call.key));
    for (String family : call.families) get.addFamily(bytes(family));
    return get;
  }

  static List<Row> scan(Table table, Call call) throws IOException {
    Scan scan = new Scan().withStartRow(bytes(call.key)).withStopRow(bytes(call.end)).setLimit(call.limit);
    for (String family : call.families) scan.addFamily(bytes(family));
    List<Row> rows = new ArrayList<>();
    try (ResultScanner scanner = table.getScanner(scan)) {
      for (Result result = scanner.next(); result != null; result = scanner.next()) rows.add(rowOf(result));
    }
    return rows;
  }

  static Row rowOf(Result result) {
    Row row = new Row();
    if (result.isEmpty()) return row;
    row.key = text(result.getRow());
    for (var cell : result.rawCells())
      row.cells.add(List.of(
          text(CellUtil.cloneFamily(cell)), text(CellUtil.cloneQualifier(cell)), text(CellUtil.cloneValue(cell))));
    return row;
  }

  static byte[] bytes(String text) {
    return text.getBytes(StandardCharsets.ISO_8859_1);
  }

  static String text(byte[] bytes) {
    return new String(bytes, StandardCharsets.ISO_8859_1);
  }
}
