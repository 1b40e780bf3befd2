/** A table for each database with all its column types. Each column has its values for three rows; a fourth is all nulls. */

const POSTGRES = {
  a_smallint: ['smallint', '-32768', '32767', '0'],
  a_integer: ['integer', '-2147483648', '2147483647', '0'],
  a_bigint: ['bigint', '-9223372036854775808', '9223372036854775807', '9007199254740993'],
  a_real: ['real', '1.1', "'NaN'", "'-Infinity'"],
  a_double: ['double precision', '0.1', "'Infinity'", '1.7976931348623157e308'],
  a_numeric: ['numeric(30, 10)', '-99999999999999999999.9999999999', '0.0000000001', '19.99'],
  a_whole_numeric: ['numeric(12, 0)', '999999999999', '-1', '0'],
  a_free_numeric: ['numeric', '1.560', '-7', '123456789012345678901234567890.123456789012345678901'],
  a_money: ['money', "'356.23'", "'-0.01'", "'9999999999.99'"],
  a_boolean: ['boolean', 'true', 'false', 'true'],
  a_text: ['text', '\'Åse "订单" \\ 🚀\'', "''", "'AItn'"],
  a_varchar: ['varchar(10)', "'00501'", "' a '", "'NULL'"],
  a_char: ['char(4)', "'ab'", "'abcd'", "''"],
  a_bytea: ['bytea', "'\\xff00e4'", "''", "'\\x41426364'"],
  a_date: ['date', "'2026-03-01'", "'infinity'", "'0001-01-01'"],
  a_early_date: ['date', "'1582-10-10'", "'-infinity'", "'9999-12-31'"],
  a_timestamp: ['timestamp', "'2026-03-08 02:30:00.123456'", "'infinity'", "'1969-12-31 23:59:59.999999'"],
  a_milli_timestamp: ['timestamp(3)', "'2026-03-01 10:00:00.123'", "'-infinity'", "'1970-01-01 00:00:01'"],
  a_timestamptz: ['timestamptz', "'2026-03-01 10:00:00.000001+05:30'", "'infinity'", "'-infinity'"],
  a_time: ['time', "'23:59:59.999999'", "'00:00:00'", "'24:00:00'"],
  a_milli_time: ['time(3)', "'12:30:45.123'", "'00:00:01'", "'23:59:59'"],
  a_timetz: ['timetz', "'12:30:45.123456+00'", "'00:00:00+00'", "'23:59:59+00'"],
  a_interval: ['interval', "'90 seconds'", "'-1.5 seconds'", "'3 days 04:05:06.000007'"],
  a_uuid: [
    'uuid',
    "'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'",
    "'00000000-0000-0000-0000-000000000000'",
    'null',
  ],
  a_json: ['json', '\'{"b": 1, "a": [1.10, null]}\'', '\'"text"\'', "'null'"],
  a_jsonb: ['jsonb', '\'{"big": 9007199254740993.10}\'', "'[]'", "'7'"],
  a_xml: ['xml', "'<a>b &amp; c</a>'", 'null', 'null'],
  a_enum: ['mood', "'sad'", "'so, so'", 'null'],
  a_bit: ['bit(1)', "B'1'", "B'0'", 'null'],
  a_bits: ['bit(12)', "B'000100000010'", "B'111111111111'", "B'000000000000'"],
  a_varbit: ['varbit(16)', "B'100000010'", "B'11'", "B'1000000000000001'"],
  a_hstore: ['hstore', '\'colour=>red, size=>NULL, "a\\"b"=>"c\\\\d"\'', "''", 'null'],
  a_point: ['point', "'(10.5,59.25)'", "'(-0.1,1e300)'", "'(0,0)'"],
  a_inet: ['inet', "'192.168.0.1/24'", "'::1'", "'10.0.0.1'"],
  a_cidr: ['cidr', "'10.0.0.0/8'", 'null', 'null'],
  a_macaddr: ['macaddr', "'08:00:2b:01:02:03'", 'null', 'null'],
  a_int_range: ['int4range', "'[1,5)'", "'empty'", "'(,7)'"],
  a_numeric_range: ['numrange', "'(1.5,2.50]'", 'null', 'null'],
  a_date_range: ['daterange', "'[2026-01-01,2026-02-01)'", "'[2026-01-01,infinity)'", 'null'],
  a_time_range: ['tstzrange', "'[2026-01-01 10:00+02,2026-02-01 00:00+00)'", 'null', 'null'],
  a_texts: ['text[]', '\'{red,"a,b",NULL,"NULL","","q\\"\\\\"}\'', "'{}'", '\'{"{x}"}\''],
  a_integers: ['integer[]', "'{1,-2,NULL}'", "'{}'", 'null'],
  a_bigints: ['bigint[]', "'{9223372036854775807}'", 'null', 'null'],
  a_doubles: ['double precision[]', "'{0.1,-2.5e100}'", 'null', 'null'],
  a_numerics: ['numeric(8, 2)[]', "'{19.99,-0.01}'", 'null', 'null'],
  a_booleans: ['boolean[]', "'{t,f,NULL}'", 'null', 'null'],
  a_uuids: ['uuid[]', "'{a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11}'", 'null', 'null'],
  a_dates: ['date[]', "'{2026-03-01,1969-12-31}'", 'null', 'null'],
  a_timestamps: ['timestamp[]', '\'{"2026-03-01 10:00:00.000001"}\'', 'null', 'null'],
  a_instants: ['timestamptz[]', '\'{"2026-03-01 10:00:00+02"}\'', 'null', 'null'],
  a_jsonbs: ['jsonb[]', '\'{"{\\"a\\": 1}"}\'', 'null', 'null'],
  a_byteas: ['bytea[]', '\'{"\\\\xff00"}\'', 'null', 'null'],
};

const MYSQL = {
  a_tinyint: ['tinyint', '-128', '127', '0'],
  a_tiny_unsigned: ['tinyint unsigned', '255', '0', '128'],
  a_flag: ['boolean', 'true', 'false', '2'],
  a_smallint: ['smallint', '-32768', '32767', '0'],
  a_small_unsigned: ['smallint unsigned', '65535', '0', '32768'],
  a_medium_unsigned: ['mediumint unsigned', '16777215', '0', '8388608'],
  a_int: ['int', '-2147483648', '2147483647', '0'],
  a_int_unsigned: ['int unsigned', '4294967295', '0', '2147483648'],
  a_bigint: ['bigint', '-9223372036854775808', '9223372036854775807', '9007199254740993'],
  a_big_unsigned: ['bigint unsigned', '18446744073709551615', '0', '9223372036854775808'],
  a_decimal: ['decimal(30, 10)', '-99999999999999999999.9999999999', '0.0000000001', '19.99'],
  a_whole_decimal: ['decimal(12, 0)', '999999999999', '-1', '0'],
  a_float: ['float', '1.1', '-3.40282e38', '0'],
  a_double: ['double', '0.1', '1.7976931348623157e308', '-5e-324'],
  a_bit: ['bit(1)', "b'1'", "b'0'", 'null'],
  a_bits: ['bit(16)', '258', '5', '65535'],
  a_long_bits: ['bit(64)', '18446744073709551615', '1', '9223372036854775808'],
  a_char: ['char(4)', "'ab'", "'abcd'", "''"],
  a_varchar: ['varchar(10)', "'00501'", "' a '", "'AItn'"],
  a_text: ['text', '\'Åse "订单" \\\\ 🚀\'', "''", "'NULL'"],
  a_binary: ['binary(4)', "x'ff00e401'", "x'01000000'", "x'41426364'"],
  a_varbinary: ['varbinary(8)', "x'ff00e4'", "''", "x'0000'"],
  a_blob: ['blob', "x'ff00e4'", "''", "'ABcd'"],
  a_enum: ["enum('sad', 'so so', '1')", "'so so'", "'1'", "'sad'"],
  a_set: ["set('a', 'b', 'c')", "'a,c'", "''", "'b'"],
  a_json: ['json', '\'{"b": 1, "a": [1.5, null, 9007199254740993]}\'', '\'"text"\'', "'null'"],
  a_year: ['year', '2026', '1901', '2155'],
  a_date: ['date', "'2026-03-01'", "'1000-01-01'", "'9999-12-31'"],
  a_datetime: ['datetime', "'2026-03-08 02:30:00'", "'1970-01-01 00:00:01'", "'9999-12-31 23:59:59'"],
  a_micro_datetime: ['datetime(6)', "'2026-03-01 10:00:00.123456'", "'1969-12-31 23:59:59.999999'", 'null'],
  a_timestamp: ['timestamp(6) null', "'2026-03-01 10:00:00.000001'", "'2038-01-18 03:14:07'", 'null'],
  a_time: ['time', "'838:59:59'", "'-838:59:59'", "'00:00:01'"],
  a_micro_time: ['time(6)', "'12:30:45.123456'", "'-00:00:01.500000'", "'00:00:00'"],
  a_point: ['point', 'point(10.5, 59.25)', 'st_srid(point(1, 2), 3857)', 'null'],
  a_geometry: ['geometry', "st_geomfromtext('linestring(0 0, 1 1.5)')", 'null', 'null'],
};

export const ALL_TYPES = { postgres: POSTGRES, mysql: MYSQL };

export const PREREQUISITES = {
  postgres: ['create extension if not exists hstore', "create type mood as enum ('sad', 'so, so')"],
  mysql: [],
};

export function createAllTypes(database, table, more = '') {
  const columns = Object.entries(ALL_TYPES[database]).map(([name, [type]]) => `${name} ${type}`);
  return `create table ${table} (id int primary key, ${columns.join(', ')}${more})`;
}

export async function createInSource(source) {
  for (const sql of PREREQUISITES[source.name]) await source.run(sql);
  await source.run(createAllTypes(source.name, 'all_types'));
  await source.run(insertAllTypes(source.name, 1));
}

/** The four rows, with ids from `firstId`. */
export function insertAllTypes(database, firstId) {
  const rows = [1, 2, 3, 4].map((row) => {
    const values = Object.values(ALL_TYPES[database]).map((column) => column[row] ?? 'null');
    return `(${firstId + row - 1}, ${values.join(', ')})`;
  });
  return `insert into all_types values ${rows.join(', ')}`;
}

/** How to read a value as text. Debezium drops the zeros that end a numeric without a scale. */
export const TEXT_OF = {
  postgres: (column) => `${column === 'a_free_numeric' ? `trim_scale(${column})` : column}::text`,
  mysql: (column) => (/bit|binary|blob|point|geometry/.test(column) ? `hex(${column})` : column),
};

export const SYSTEM_COLUMNS = {
  postgres: ', ums_id_ bigint, ums_ts_ timestamp, ums_active_ int',
  mysql: ', ums_id_ bigint, ums_ts_ datetime(6), ums_active_ int',
};

/** What the cautions about messages without schemas advise. */
export const PINS = {
  postgres: {
    a_numeric: 'base64-decimal(10)',
    a_whole_numeric: 'base64-decimal(0)',
    a_money: 'base64-decimal(2)',
    a_numerics: 'base64-decimal(2)',
    a_timestamp: 'local-timestamp-micros',
    a_text: 'string',
  },
  mysql: {
    a_decimal: 'base64-decimal(10)',
    a_whole_decimal: 'base64-decimal(0)',
    a_micro_datetime: 'local-timestamp-micros',
    a_big_unsigned: 'unsigned-long',
    a_varchar: 'string',
  },
};

/** A connector of its own for the table, whose topics start with `prefix`. Each needs another `number`. */
export function allTypesConnector(source, brokers, prefix, number) {
  return {
    ...source.connector(brokers),
    'topic.prefix': prefix,
    'table.include.list': `${source.schema}.all_types`,
    'slot.name': `slot_${number}`,
    'database.server.id': String(5400 + number),
    'schema.history.internal.kafka.topic': `${prefix}-history`,
  };
}
