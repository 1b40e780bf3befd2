import { ARITHMETIC } from './arithmetic.ts';
import { COMPARISON } from './comparison.ts';
import { CONDITIONAL } from './conditional.ts';
import { DATE_ARITHMETIC } from './date-arithmetic.ts';
import { DATE_PARTS } from './date-parts.ts';
import { type FunctionDefinition, namesOf } from './definition.ts';
import { ROUNDING } from './rounding.ts';

/** Every built-in function and operator, under the headings of the reference page. */
export const FUNCTION_GROUPS: Readonly<Record<string, readonly FunctionDefinition[]>> = {
  'Comparison and logic': COMPARISON,
  Conditions: CONDITIONAL,
  Numbers: [...ARITHMETIC, ...ROUNDING],
  'Dates and times': [...DATE_PARTS, ...DATE_ARITHMETIC],
};

export const BUILT_IN_FUNCTIONS: ReadonlyMap<string, FunctionDefinition> = new Map(
  Object.values(FUNCTION_GROUPS)
    .flat()
    .flatMap((definition) => namesOf(definition).map((name) => [name, definition] as const)),
);
