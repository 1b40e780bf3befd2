import { AGGREGATES } from './aggregates.ts';
import { ARRAYS } from './arrays.ts';
import { BITS } from './bits.ts';
import { COMPARISON } from './comparison.ts';
import { CONDITIONAL } from './conditional.ts';
import { CONVERSIONS } from './conversions.ts';
import { CSV_FUNCTIONS } from './csv.ts';
import { DATE_ARITHMETIC } from './date-arithmetic.ts';
import { DATE_CONVERSION } from './date-conversion.ts';
import { DATE_PARTS } from './date-parts.ts';
import { type FunctionDefinition, namesOf } from './definition.ts';
import { ENCODINGS } from './encodings.ts';
import { FORMATTING } from './formatting.ts';
import { GENERATORS } from './generators.ts';
import { GROUPING } from './grouping.ts';
import { HASHES } from './hashes.ts';
import { JSON_FUNCTIONS } from './json.ts';
import { LAMBDAS, MAP_LAMBDAS } from './lambdas.ts';
import { INTERVALS } from './make-interval.ts';
import { MAPS } from './maps.ts';
import { MATCHING } from './matching.ts';
import { MATHS } from './maths.ts';
import { NUMBER_FORMATS } from './number-formats.ts';
import { OPERATORS } from './operators.ts';
import { PERCENTILES } from './percentiles.ts';
import { NAVIGATION, PERIODS } from './periods.ts';
import { ROUNDING } from './rounding.ts';
import { secretFunction } from './secret.ts';
import { STATISTICS } from './statistics.ts';
import { STRINGS } from './strings.ts';
import { URLS } from './urls.ts';
import { WINDOWS } from './windows.ts';

/** Every built-in function and operator, under the headings of the reference page. */
export const FUNCTION_GROUPS: Readonly<Record<string, readonly FunctionDefinition[]>> = {
  'Comparison and logic': COMPARISON,
  Conditions: CONDITIONAL,
  Conversions: CONVERSIONS,
  Numbers: [...OPERATORS, ...ROUNDING, ...MATHS],
  Bits: BITS,
  Strings: [...STRINGS, ...FORMATTING, ...NUMBER_FORMATS],
  'Patterns and regular expressions': MATCHING,
  'Hashes and encodings': [...HASHES, secretFunction({ names: [], store: undefined }), ...ENCODINGS, ...URLS],
  'Dates and times': [...DATE_PARTS, ...DATE_ARITHMETIC, ...DATE_CONVERSION, ...INTERVALS],
  Arrays: [...ARRAYS, ...LAMBDAS],
  'Maps and structs': [...MAPS, ...MAP_LAMBDAS],
  JSON: JSON_FUNCTIONS,
  CSV: CSV_FUNCTIONS,
  'Functions that make rows': GENERATORS,
  Aggregates: [...AGGREGATES, ...GROUPING],
  Statistics: [...STATISTICS, ...PERCENTILES],
  Windows: WINDOWS,
  'Windows over time': PERIODS,
  'In match_recognize': NAVIGATION,
};

export const BUILT_IN_FUNCTIONS: ReadonlyMap<string, FunctionDefinition> = new Map(
  Object.values(FUNCTION_GROUPS)
    .flat()
    .flatMap((definition) => namesOf(definition).map((name) => [name, definition] as const)),
);
