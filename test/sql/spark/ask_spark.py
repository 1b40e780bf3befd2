"""Runs each query on standard input in Spark, on the table in a UMS file, and prints one answer a line."""
import base64, datetime, decimal, json, sys

from pyspark.sql import SparkSession

SPARK_TYPES = {"long": "bigint", "decimal": "decimal(20,2)", "datetime": "timestamp"}


def literal(text, ums_type):
    if text is None:
        return f"cast(null as {SPARK_TYPES.get(ums_type, ums_type)})"
    if ums_type == "binary":
        return f"X'{base64.b64decode(text).hex()}'"
    return f"cast(cast(X'{text.encode().hex()}' as string) as {SPARK_TYPES.get(ums_type, ums_type)})"


def define_table(spark, message):
    fields = message["schema"]["fields"][1:]
    rows = [
        "(" + ", ".join(literal(text, field["type"]) for text, field in zip(row["tuple"][1:], fields)) + ")"
        for row in message["payload"]
    ]
    names = ", ".join(field["name"] for field in fields)
    spark.sql(f"create or replace temporary view edges as select * from values {', '.join(rows)} as edges({names})")


def plain(value, data_type, zone):
    """A value as JSON, with every scalar as text."""
    kind = data_type.typeName()
    if value is None:
        return None
    if kind == "array":
        return [plain(item, data_type.elementType, zone) for item in value]
    if kind == "map":
        return [[plain(key, data_type.keyType, zone), plain(item, data_type.valueType, zone)] for key, item in value.items()]
    if kind == "struct":
        return [plain(item, field.dataType, zone) for item, field in zip(value, data_type.fields)]
    if kind == "binary":
        return base64.b64encode(value).decode()
    if isinstance(value, datetime.datetime):
        local = value if kind == "timestamp_ntz" or zone is None else value.astimezone(zone).replace(tzinfo=None)
        return local.isoformat(" ", "microseconds")
    if isinstance(value, decimal.Decimal):
        return format(value, "f")
    return json.dumps(value) if isinstance(value, (bool, float)) else str(value)


def is_interval(data_type):
    """An interval leaves a step as text, so that is what is recorded."""
    return data_type.simpleString().startswith("interval")


def answer(spark, case, zone):
    try:
        frame = spark.sql(case["sql"])
        types = [field.dataType for field in frame.schema.fields]
        if any(map(is_interval, types)):
            frame = frame.toDF(*(f"c{index}" for index in range(len(types))))
            frame = frame.select(*(frame[index].cast("string") if is_interval(own) else frame[index] for index, own in enumerate(types)))
        rows = [[plain(value, own, zone) for value, own in zip(row, types)] for row in frame.collect()]
        return {**case, "types": [own.simpleString() for own in types], "rows": rows}
    except Exception as error:
        condition = error.getCondition() if hasattr(error, "getCondition") else None
        return {**case, "error": condition or type(error).__name__}


def main():
    from zoneinfo import ZoneInfo

    settings = {"spark.ui.enabled": "false", "spark.sql.ansi.enabled": "false", "spark.sql.shuffle.partitions": "1",
                "spark.sql.leafNodeDefaultParallelism": "1", "spark.sql.adaptive.enabled": "false"}
    spark = SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
    spark.sparkContext.setLogLevel("OFF")
    message = json.load(open(sys.argv[1], encoding="utf-8"))
    current_zone = None
    for line in sys.stdin:
        case = json.loads(line)
        zone = case.get("timeZone", "UTC")
        if zone != current_zone:
            current_zone = zone
            spark.conf.set("spark.sql.session.timeZone", zone)
            define_table(spark, message)
        result = answer(spark, case, None if zone == "UTC" else ZoneInfo(zone))
        print(json.dumps(result, ensure_ascii=False, separators=(",", ":")), flush=True)


main()
