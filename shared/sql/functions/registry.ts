import { AGGREGATES } from './aggregates.ts';
import { ARITHMETIC } from './arithmetic.ts';
import { ARRAYS } from './arrays.ts';
import { COMPARISON } from './comparison.ts';
import { CONDITIONAL } from './conditional.ts';
import { CONVERSIONS } from './conversions.ts';
import { DATE_ARITHMETIC } from './date-arithmetic.ts';
import { DATE_CONVERSION } from './date-conversion.ts';
import { DATE_PARTS } from './date-parts.ts';
import { type FunctionDefinition, namesOf } from './definition.ts';
import { ENCODINGS } from './encodings.ts';
import { FORMATTING } from './formatting.ts';
import { GENERATORS } from './generators.ts';
import { HASHES } from './hashes.ts';
import { JSON_FUNCTIONS } from './json.ts';
import { LAMBDAS } from './lambdas.ts';
import { MAPS } from './maps.ts';
import { MATCHING } from './matching.ts';
import { MATHS } from './maths.ts';
import { ROUNDING } from './rounding.ts';
import { secretFunction } from './secret.ts';
import { STRINGS } from './strings.ts';
import { WINDOWS } from './windows.ts';

/** Every built-in function and operator, under the headings of the reference page. */
export const FUNCTION_GROUPS: Readonly<Record<string, readonly FunctionDefinition[]>> = {
  'Comparison and logic': COMPARISON,
  Conditions: CONDITIONAL,
  Conversions: CONVERSIONS,
  Numbers: [...ARITHMETIC, ...ROUNDING, ...MATHS],
  Strings: [...STRINGS, ...FORMATTING],
  'Patterns and regular expressions': MATCHING,
  'Hashes and encodings': [...HASHES, secretFunction({ names: [], store: undefined }), ...ENCODINGS],
  'Dates and times': [...DATE_PARTS, ...DATE_ARITHMETIC, ...DATE_CONVERSION],
  Arrays: [...ARRAYS, ...LAMBDAS],
  'Maps and structs': MAPS,
  JSON: JSON_FUNCTIONS,
  'Functions that make rows': GENERATORS,
  Aggregates: AGGREGATES,
  Windows: WINDOWS,
};

export const BUILT_IN_FUNCTIONS: ReadonlyMap<string, FunctionDefinition> = new Map(
  Object.values(FUNCTION_GROUPS)
    .flat()
    .flatMap((definition) => namesOf(definition).map((name) => [name, definition] as const)),
);
