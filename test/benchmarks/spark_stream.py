"""The benchmark's Flow as a Spark Structured Streaming query. It runs once for each request on standard input."""
import json
import sys
import tempfile
import time

from pyspark.sql import SparkSession

URL, MERGE, FOLDER = sys.argv[1:]

spark = (
    SparkSession.builder.master("local[2]")
    .config("spark.jars", "/usr/share/java/postgresql.jar")
    .config("spark.driver.memory", "2g")
    .config("spark.driver.bindAddress", "127.0.0.1")
    .config("spark.local.dir", FOLDER)
    .config("spark.sql.shuffle.partitions", "2")
    .config("spark.sql.session.timeZone", "UTC")
    .config("spark.ui.enabled", "false")
    .getOrCreate()
)
spark.sparkContext.setLogLevel("ERROR")
java = spark.sparkContext._jvm

# The positions and types are fixed here, so unlike a Flow it never reads a message's schema.
QUERY = """
select cast(t[3] as bigint) id, cast(t[4] as bigint) customer_id,
  cast(t[5] as decimal(12, 2)) * cast(t[6] as int) amount, year(cast(t[7] as date)) order_year,
  cast(t[8] as timestamp_ntz) paid_at, upper(t[9]) name, t[10] city, t[11] note,
  cast(t[0] as bigint) ums_id_, cast(t[1] as timestamp_ntz) ums_ts_, if(t[2] = 'd', 0, 1) ums_active_
from (select explode(from_json(value, 'payload array<struct<tuple: array<string>>>').payload.tuple) t from lines)
where cast(t[6] as int) > 0
"""


def connect():
    loader = java.java.lang.Thread.currentThread().getContextClassLoader()
    return loader.loadClass("org.postgresql.Driver").newInstance().connect(URL, java.java.util.Properties())


def merge(batch, _number):
    options = {"url": URL, "dbtable": "staged", "driver": "org.postgresql.Driver", "batchsize": 10000}
    batch.write.format("jdbc").options(**options).mode("append").save()
    connection.createStatement().execute(MERGE)


def cpu_seconds():
    java_seconds = java.java.lang.ProcessHandle.current().info().totalCpuDuration().get().toMillis() / 1000
    return java_seconds + time.process_time()


def run(folder, has_sink):
    spark.readStream.option("maxFilesPerTrigger", 2).text(folder).createOrReplaceTempView("lines")
    writer = spark.sql(QUERY).writeStream.trigger(availableNow=True)
    writer = writer.option("checkpointLocation", tempfile.mkdtemp(dir=FOLDER))
    started, cpu_before = time.perf_counter(), cpu_seconds()
    query = (writer.foreachBatch(merge) if has_sink else writer.format("noop")).start()
    query.awaitTermination()
    answer = {"seconds": time.perf_counter() - started, "cpuSeconds": cpu_seconds() - cpu_before}
    return {**answer, "messages": sum(progress["numInputRows"] for progress in query.recentProgress)}


connection = connect()
for line in sys.stdin:
    request = json.loads(line)
    print(json.dumps(run(request["folder"], request["hasSink"])), flush=True)
spark.stop()
