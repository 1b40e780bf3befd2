import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.Map;
import java.util.StringJoiner;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.TableEnvironment;

/** Runs each line of standard input as a statement. It prints one line for each: a query's rows, or the reason for a failure. */
public class FlinkAnswers {
  public static void main(String[] settings) throws Exception {
    var configuration = Configuration.fromMap(Map.of(
        "rest.bind-address", "127.0.0.1", "jobmanager.bind-host", "127.0.0.1", "taskmanager.bind-host", "127.0.0.1"));
    for (var setting : settings) configuration.setString(setting.split("=")[0], setting.split("=")[1]);
    var flink = TableEnvironment.create(configuration);
    var statements = new BufferedReader(new InputStreamReader(System.in));
    for (String statement; (statement = statements.readLine()) != null; ) {
      try {
        System.out.println(statement.startsWith("insert") ? millisecondsOf(flink, statement) : rowsOf(flink, statement));
      } catch (Exception error) {
        Throwable cause = error;
        while (cause.getCause() != null) cause = cause.getCause();
        System.out.println("failed " + cause.toString().lines().findFirst().orElse(""));
      }
    }
  }

  private static String rowsOf(TableEnvironment flink, String statement) throws Exception {
    var rows = new StringJoiner(";");
    try (var found = flink.executeSql(statement).collect()) {
      found.forEachRemaining(row -> {
        var cells = new StringJoiner(",");
        for (int index = 0; index < row.getArity(); index++) cells.add(String.valueOf(row.getField(index)));
        rows.add(cells.toString());
      });
    }
    return rows.toString();
  }

  /** Planning the job does not count. */
  private static String millisecondsOf(TableEnvironment flink, String statement) throws Exception {
    var job = flink.executeSql(statement).getJobClient().orElseThrow();
    return String.valueOf(job.getJobExecutionResult().get().getNetRuntime());
  }
}
