import java.io.*;
import java.net.*;
import java.nio.charset.StandardCharsets;
import java.sql.*;
import java.util.*;
import java.util.concurrent.locks.*;

/**
 * Runs SQL in H2's Oracle mode, with one session for each socket. A request is one line: a statement, then the
 * parameters of each run, parted by ";". Values are parted by ",", and each is a letter for its kind and base64.
 */
public class H2Bridge {
  static final String URL = "jdbc:h2:mem:oracle;MODE=Oracle;DB_CLOSE_DELAY=-1;LOCK_TIMEOUT=20000;TIME ZONE=UTC";
  /** H2 alters a table by copying it, and can lose a neighbour's write. Oracle waits for open transactions. */
  static final ReentrantReadWriteLock TABLES = new ReentrantReadWriteLock();

  public static void main(String[] arguments) throws Exception {
    DriverManager.getConnection(URL).close();
    ServerSocket server = new ServerSocket(0, 50, InetAddress.getByName("127.0.0.1"));
    System.out.println(server.getLocalPort());
    new Thread(H2Bridge::exitWithParent).start();
    while (true) {
      Socket socket = server.accept();
      new Thread(() -> serve(socket)).start();
    }
  }

  static void exitWithParent() {
    try {
      System.in.read();
    } catch (IOException ignored) {
    }
    System.exit(0);
  }

  static void serve(Socket socket) {
    try (socket; Connection connection = DriverManager.getConnection(URL)) {
      socket.setTcpNoDelay(true);
      connection.setAutoCommit(false);
      BufferedReader input = new BufferedReader(new InputStreamReader(socket.getInputStream()));
      for (String line; (line = input.readLine()) != null; )
        socket.getOutputStream().write((answerInTurn(connection, line.split(";", -1)) + "\n").getBytes());
    } catch (IOException | SQLException ignored) {
      // The client has gone, and closing the session rolls back.
    } finally {
      releaseTables();
    }
  }

  static String answerInTurn(Connection connection, String[] request) {
    String sql = (String) decode(request[0]);
    boolean alters = sql.startsWith("alter table");
    if (alters) releaseTables();
    Lock lock = alters ? TABLES.writeLock() : TABLES.readLock();
    lock.lock();
    String answer = answer(connection, request);
    if (!sql.matches("(?s)(merge|insert|update|delete) .*")) lock.unlock();
    if (sql.matches("commit|rollback")) releaseTables();
    return answer;
  }

  static void releaseTables() {
    while (TABLES.getReadHoldCount() > 0) TABLES.readLock().unlock();
  }

  static String answer(Connection connection, String[] request) {
    try (PreparedStatement statement = connection.prepareStatement((String) decode(request[0]))) {
      List<String> runs = new ArrayList<>();
      for (int index = 1; index < request.length; index++) runs.add(run(statement, request[index]));
      return "{\"runs\":" + runs + "}";
    } catch (SQLException error) {
      return failure(error);
    }
  }

  static String run(PreparedStatement statement, String parameters) {
    try {
      int position = 0;
      for (String value : parameters.split(",")) if (!value.isEmpty()) statement.setObject(++position, decode(value));
      return statement.execute() ? table(statement.getResultSet()) : "{\"count\":" + statement.getUpdateCount() + "}";
    } catch (SQLException error) {
      return failure(error);
    }
  }

  static String table(ResultSet results) throws SQLException {
    ResultSetMetaData about = results.getMetaData();
    List<List<Object>> columns = new ArrayList<>(), rows = new ArrayList<>();
    for (int index = 1; index <= about.getColumnCount(); index++)
      columns.add(List.of(encode(about.getColumnLabel(index)), encode(about.getColumnTypeName(index)),
          about.getPrecision(index), about.getScale(index)));
    while (results.next()) {
      List<Object> row = new ArrayList<>();
      for (int index = 1; index <= about.getColumnCount(); index++) {
        String type = about.getColumnTypeName(index);
        if (results.getObject(index) == null) row.add("null");
        else if (type.startsWith("BINARY")) row.add(encode(results.getBytes(index)));
        else if (type.equals("DECFLOAT")) row.add(encode(results.getBigDecimal(index).toPlainString()));
        else row.add(encode(results.getString(index)));
      }
      rows.add(row);
    }
    return "{\"columns\":" + columns + ",\"rows\":" + rows + "}";
  }

  static String failure(SQLException error) {
    return "{\"code\":" + error.getErrorCode() + ",\"message\":" + encode(error.getMessage()) + "}";
  }

  static Object decode(String value) {
    byte[] bytes = Base64.getDecoder().decode(value.substring(1));
    String text = new String(bytes, StandardCharsets.UTF_8);
    return switch (value.charAt(0)) {
      case 'n' -> null;
      case 'b' -> bytes;
      case 'd' -> Double.valueOf(text);
      default -> text;
    };
  }

  static String encode(String text) {
    return encode(text.getBytes(StandardCharsets.UTF_8));
  }

  static String encode(byte[] bytes) {
    return '"' + Base64.getEncoder().encodeToString(bytes) + '"';
  }
}
