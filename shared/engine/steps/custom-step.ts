import { requireKnown } from '../../core/changes/partial-rows.ts';
import { ConfigurationError, messageOf, RowError } from '../../core/errors.ts';
import type { Row } from '../../core/row.ts';
import type { TimeSettings } from '../../core/values/datetime.ts';
import { type Column, columnIndex, isNested, typeName, type Value } from '../../core/values/types.ts';
import { parseFields } from '../../sql/syntax/type-names.ts';
import { UNBOUNDED } from '../../sql/types/decimal-types.ts';
import type { CustomStep, Fields, Options } from '../../stores/extensions/api.ts';
import { FieldRows, runExtension } from '../../stores/extensions/host.ts';
import { checkedValue } from '../../stores/extensions/values.ts';
import { type BoundStep, passingThrough, type Step } from './step.ts';

interface Custom {
  readonly name: string;
  readonly step: CustomStep;
  readonly options: Options;
  readonly time: TimeSettings;
}

export function createCustomStep(custom: Custom): Step {
  return { warnings: [], bind: async (input) => bind(custom, input) };
}

function bind(custom: Custom, input: readonly Column[]): BoundStep {
  // There is no telling which fields the code reads.
  for (const column of input) requireKnown(column);
  const isVolatile = input.some((column) => column.isVolatile);
  const added = addedColumns(custom, input).map((column) => ({ ...column, isVolatile }));
  const kept = input.flatMap(({ name }, index) => (columnIndex(added, name) < 0 ? [index] : []));
  const columns = [...input.filter((_, index) => kept.includes(index)), ...added];
  return {
    columns,
    narrow: passingThrough(input, columns),
    async run(rows, context) {
      const given = new FieldRows(rows, input);
      const output: Row[] = [];
      const emit = (row: Fields, fields: Fields = {}): void => {
        const { values, origin } = given.itemOf(row);
        output.push({
          values: [...kept.map((index) => values[index] ?? null), ...addedValues(custom, added, fields)],
          origin,
        });
      };
      const reject = (row: Fields, reason: string): void =>
        context.reject(given.itemOf(row).origin, new RowError('REJECTED', `${custom.name}: ${reason}`));
      await runExtension(custom.name, () =>
        custom.step.run(given.all, { options: custom.options, emit, reject }),
      );
      return output;
    },
  };
}

function addedColumns({ name, step, options }: Custom, input: readonly Column[]): Column[] {
  try {
    const text = typeof step.adds === 'function' ? step.adds(input, options) : step.adds;
    const columns = text.trim() === '' ? [] : parseFields(text, UNBOUNDED);
    if (columns.some(({ type }) => isNested(type)))
      throw new Error('Give an array, map or struct as JSON text.');
    return columns;
  } catch (error) {
    throw new ConfigurationError(`The columns that the extension "${name}" adds: ${messageOf(error)}`);
  }
}

/** A wrong value is a fault in the code and not in the row, so it parks the batch. */
function addedValues({ name, time }: Custom, added: readonly Column[], fields: Fields): Value[] {
  const undeclared = Object.keys(fields).find((key) => !added.some((column) => column.name === key));
  if (undeclared)
    throw new ConfigurationError(
      `The extension "${name}" emits "${undeclared}", which is not in its "adds".`,
    );
  return added.map((column) => {
    const value = checkedValue(
      Object.hasOwn(fields, column.name) ? fields[column.name] : null,
      column.type,
      time,
    );
    if (value !== undefined) return value;
    throw new ConfigurationError(
      `The extension "${name}" emits a "${column.name}" that is not an exact ${typeName(column.type)}.`,
    );
  });
}
