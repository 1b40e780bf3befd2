import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.util.Map;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.annotation.DataTypeHint;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.api.TableResult;
import org.apache.flink.table.functions.ScalarFunction;

/** Flink SQL from debezium-json into Postgres. Each line of its input is a topic and a flush interval, and then "stop". */
public class FlinkUpsert {
  /** A key keeps to one partition, so nothing has to be shuffled or kept. There are no checkpoints. */
  private static final Map<String, String> SETTINGS =
      Map.of(
          "parallelism.default", "2",
          "pipeline.object-reuse", "true",
          "table.exec.sink.upsert-materialize", "NONE",
          "table.exec.sink.keyed-shuffle", "NONE",
          "rest.bind-address", "127.0.0.1",
          "jobmanager.bind-host", "127.0.0.1",
          "taskmanager.bind-host", "127.0.0.1");

  public static void main(String[] args) throws Exception {
    var orders = new BufferedReader(new InputStreamReader(System.in));
    for (String line; (line = orders.readLine()) != null; ) {
      var job = start(args[0], args[1], args[2], line.split(" ")[0], line.split(" ")[1]);
      System.out.println("started");
      orders.readLine();
      job.getJobClient().orElseThrow().cancel().get();
      System.out.println("stopped");
    }
  }

  private static TableResult start(String brokers, String url, String hasSchemas, String topic, String interval) {
    var flink = TableEnvironment.create(Configuration.fromMap(SETTINGS));
    flink.createTemporaryFunction("price_of", Price.class);
    flink.createTemporaryFunction("date_of", Days.class);
    flink.createTemporaryFunction("timestamp_of", Micros.class);
    flink.executeSql("""
        create table changes (id bigint, customer_id bigint, price bytes, qty int, ordered_on int, paid_at bigint,
          name string, city string, note string, primary key (id) not enforced)
        with ('connector' = 'kafka', 'properties.bootstrap.servers' = '%s', 'topic' = '%s',
          'scan.startup.mode' = 'earliest-offset', 'properties.max.poll.records' = '10000',
          'properties.max.partition.fetch.bytes' = '16000000',
          'format' = 'debezium-json', 'debezium-json.schema-include' = '%s')""".formatted(brokers, topic, hasSchemas));
    flink.executeSql("""
        create table orders (id bigint, customer_id bigint, amount decimal(18, 2), order_year int,
          paid_at timestamp(6), name string, city string, note string, primary key (id) not enforced)
        with ('connector' = 'jdbc', 'url' = '%s', 'table-name' = 'orders',
          'sink.buffer-flush.max-rows' = '10000', 'sink.buffer-flush.interval' = '%s')""".formatted(url, interval));
    // The Flow's filter passes every row, and would make Flink send each earlier row as a delete.
    return flink.executeSql("""
        insert into orders select id, customer_id, cast(price_of(price) * qty as decimal(18, 2)),
          cast(year(date_of(ordered_on)) as int), timestamp_of(paid_at), upper(name), city, note from changes""");
  }

  public static class Price extends ScalarFunction {
    public @DataTypeHint("decimal(12, 2)") BigDecimal eval(byte[] unscaled) {
      return new BigDecimal(new BigInteger(unscaled), 2);
    }
  }

  public static class Days extends ScalarFunction {
    public LocalDate eval(Integer days) {
      return LocalDate.ofEpochDay(days);
    }
  }

  public static class Micros extends ScalarFunction {
    public @DataTypeHint("timestamp(6)") LocalDateTime eval(Long micros) {
      return LocalDateTime.ofEpochSecond(micros / 1_000_000, (int) (micros % 1_000_000) * 1000, ZoneOffset.UTC);
    }
  }
}
