import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.Map;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.api.TableResult;

/** The views' queries in Flink SQL, with RocksDB, mini-batches and checkpoints. It is told what to do as FlinkUpsert is. */
public class FlinkView {
  private static final Map<String, String> SETTINGS =
      Map.ofEntries(
          Map.entry("parallelism.default", "2"),
          Map.entry("pipeline.object-reuse", "true"),
          Map.entry("state.backend.type", "rocksdb"),
          Map.entry("taskmanager.memory.managed.size", "512m"),
          Map.entry("execution.checkpointing.interval", "10s"),
          Map.entry("execution.checkpointing.incremental", "true"),
          Map.entry("table.exec.mini-batch.enabled", "true"),
          Map.entry("table.exec.mini-batch.allow-latency", "1s"),
          Map.entry("table.exec.mini-batch.size", "20000"),
          Map.entry("rest.bind-address", "127.0.0.1"),
          Map.entry("jobmanager.bind-host", "127.0.0.1"),
          Map.entry("taskmanager.bind-host", "127.0.0.1"));

  private static final Map<String, String> SINKS =
      Map.of(
          "totals", "customer_id bigint primary key not enforced, orders bigint, total decimal(38, 2), largest decimal(12, 2)",
          "joined", "id bigint primary key not enforced, customer_id bigint, price decimal(12, 2), qty int, name string, tier string");

  private static final Map<String, String> QUERIES =
      Map.of(
          "totals", "select customer_id, count(*), sum(price), max(price) from orders group by customer_id",
          "joined", "select o.id, o.customer_id, o.price, o.qty, c.name, c.tier from orders o join customers c on c.id = o.customer_id");

  public static void main(String[] args) throws Exception {
    var orders = new BufferedReader(new InputStreamReader(System.in));
    for (String line; (line = orders.readLine()) != null; ) {
      var job = start(args[0], args[1], args[2], args[3], line.split(" ")[0]);
      System.out.println("started");
      orders.readLine();
      job.getJobClient().orElseThrow().cancel().get();
      System.out.println("stopped");
    }
  }

  /** One source reads both tables, whose ids differ, so each message is parsed once and both keep their primary key. */
  private static TableResult start(String brokers, String url, String view, String folder, String topic) {
    var settings = Configuration.fromMap(SETTINGS);
    settings.setString("execution.checkpointing.dir", "file://" + folder + "/checkpoints");
    var flink = TableEnvironment.create(settings);
    flink.createTemporaryFunction("price_of", FlinkUpsert.Price.class);
    flink.executeSql("""
        create table changes (id bigint, customer_id bigint, price bytes, qty int, name string, tier string,
          primary key (id) not enforced)
        with ('connector' = 'kafka', 'properties.bootstrap.servers' = '%s', 'topic' = '%s',
          'scan.startup.mode' = 'earliest-offset', 'properties.max.poll.records' = '10000',
          'properties.max.partition.fetch.bytes' = '16000000', 'format' = 'debezium-json')""".formatted(brokers, topic));
    flink.executeSql("create view orders as select id, customer_id, price_of(price) as price, qty from changes where id >= 100000000");
    flink.executeSql("create view customers as select id, name, tier from changes where id < 100000000");
    flink.executeSql("""
        create table sink (%s) with ('connector' = 'jdbc', 'url' = '%s', 'table-name' = '%s',
          'sink.buffer-flush.max-rows' = '10000', 'sink.buffer-flush.interval' = '1s')""".formatted(SINKS.get(view), url, view));
    return flink.executeSql("insert into sink " + QUERIES.get(view));
  }
}
