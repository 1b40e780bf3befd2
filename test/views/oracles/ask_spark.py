"""Reads tables and queries as JSON on standard input, and prints Spark's answer to each query at each stage."""
import datetime, decimal, json, os, sys

from pyspark.sql import SparkSession


def define_table(spark, name, columns, rows):
    texts = [[None if row[column] is None else str(row[column]) for column in columns] for row in rows]
    frame = spark.createDataFrame(texts, ", ".join(f"{column} string" for column in columns))
    typed = frame.selectExpr(*(f"cast({column} as {kind}) as {column}" for column, kind in columns.items()))
    typed.localCheckpoint().createOrReplaceTempView(name)


def text_of(value):
    if value is None:
        return None
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ", "microseconds")
    return format(value, "f") if isinstance(value, decimal.Decimal) else str(value)


def main():
    settings = {"spark.ui.enabled": "false", "spark.ui.showConsoleProgress": "false",
                "spark.sql.shuffle.partitions": "1", "spark.sql.session.timeZone": os.environ["TZ"]}
    spark = SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
    spark.sparkContext.setLogLevel("OFF")
    request = json.load(sys.stdin)
    for stage, tables in enumerate(request["stages"]):
        for name, rows in tables.items():
            define_table(spark, name, request["columns"][name], rows)
        for query in request["queries"]:
            frame = spark.sql(query["sql"])
            rows = [[text_of(value) for value in row] for row in frame.collect()]
            answer = {"query": query["name"], "stage": stage, "columns": frame.columns, "rows": rows}
            print(json.dumps(answer, separators=(",", ":")))


main()
