/** Spark's functions that the engine lacks. To call one "unknown" and suggest a similar name would only mislead. */

const byWidth = (names: string): string =>
  ['bigint', 'double', 'float'].map((type) => names.replace(/\S+/g, `$&_${type}`)).join(' ');

const ADVICE: readonly (readonly [names: string, advice: string])[] = [
  [
    `approx_count_distinct hll_sketch_agg hll_sketch_estimate hll_union hll_union_agg theta_difference
    theta_intersection theta_intersection_agg theta_sketch_agg theta_sketch_estimate theta_union theta_union_agg
    bitmap_and_agg bitmap_bit_position bitmap_bucket_number bitmap_construct_agg bitmap_count bitmap_or_agg`,
    'Use count(distinct x), which is exact.',
  ],
  [
    'approx_top_k approx_top_k_accumulate approx_top_k_combine approx_top_k_estimate count_min_sketch histogram_numeric',
    'Use count(*) with "group by".',
  ],
  [
    byWidth(`kll_merge_agg kll_sketch_agg kll_sketch_get_n kll_sketch_get_quantile kll_sketch_get_rank kll_sketch_merge
    kll_sketch_to_string`),
    'Use percentile, which is exact.',
  ],
  [
    `is_variant_null parse_json schema_of_variant schema_of_variant_agg to_variant_object try_parse_json
    try_variant_get variant_explode variant_explode_outer variant_get`,
    'There is no variant type. Use get_json_object or from_json.',
  ],
  [
    'current_time make_time time time_diff time_trunc to_time try_to_time',
    'There is no time type. Use a timestamp.',
  ],
  ['randn randstr shuffle uniform', 'Use rand() or uuid().'],
  ['cube rollup', 'It belongs directly in "group by", and not inside "grouping sets".'],
  ['monotonically_increasing_id', 'Use ums_id_ or uuid().'],
  ['collate collation collations', 'Text is compared by code point. Use lower() to ignore case.'],
  [
    `current_catalog current_database current_schema current_user input_file_block_length input_file_block_start
    input_file_name python_worker_logs session_user spark_partition_id sql_keywords user version`,
    'A query has no session and reads no file.',
  ],
  [
    `aes_decrypt aes_encrypt try_aes_decrypt from_avro from_protobuf from_xml java_method reflect schema_of_avro
    schema_of_xml sentences st_asbinary st_geogfromwkb st_geomfromwkb st_setsrid st_srid to_avro to_protobuf to_xml
    try_reflect xpath xpath_boolean xpath_double xpath_float xpath_int xpath_long xpath_number xpath_short xpath_string`,
    'A UDF can take its place.',
  ],
];

/** Those of Flink and of the standard's patterns. */
const OTHERS: typeof ADVICE = [
  [
    'tumble tumble_start tumble_end hop hop_start hop_end session session_start session_end',
    "Group by window(time, '1 hour') or by session_window(time, '5 minutes'), and select its start or end.",
  ],
  ['match_number', 'A match is known by its first row, as in first(id).'],
  ['next', 'Add a variable for the next row, and compare that with prev.'],
];

/** Undefined if neither Spark nor Flink has such a function. */
export function whyLeftOut(name: string): string | undefined {
  const [ofSpark, other] = [ADVICE, OTHERS].map(
    (list) => list.find(([names]) => names.split(/\s+/).includes(name))?.[1],
  );
  if (ofSpark) return `Spark's function "${name}" is not supported here. ${ofSpark}`;
  return other && `"${name}" is not supported here. ${other}`;
}
