import { InvalidExpression, RowError } from '../../core/errors.ts';
import { suggestion } from '../../core/suggest.ts';
import type { DataType } from '../../core/values/types.ts';
import { constantValue, type Expression } from '../expression.ts';
import type { TimeFormats } from '../patterns/time-formats.ts';
import { zoneNamed } from '../patterns/zone-names.ts';
import { parseSchema } from '../syntax/type-names.ts';
import { STRING } from '../types/coercion.ts';
import { sparkTypeName } from './conversions.ts';
import type { CallContext } from './definition.ts';
import { mapType } from './signature.ts';

export const TIME_OPTIONS: readonly string[] = [
  'dateFormat',
  'timestampFormat',
  'timestampNTZFormat',
  'timeZone',
];

/**
 * The last argument of the JSON and CSV functions. Spark passes over an option that it does not know.
 * Here that is refused, since it may be one that Spark does know and that changes the answer.
 */
export class Options {
  readonly #values = new Map<string, string>();
  readonly #context: CallContext;

  constructor(argument: Expression | undefined, known: readonly string[], context: CallContext) {
    this.#context = context;
    if (!argument) return;
    const map = context.cast(argument, { ...mapType(argument, context), key: STRING, value: STRING });
    for (const [key, value] of (constantValue(map, 'The options') ?? []) as [string, string | null][]) {
      const name = known.find((own) => own.toLowerCase() === key.toLowerCase());
      if (!name)
        throw new InvalidExpression(
          `"${context.name}" does not support the option "${key}".${suggestion(key, known)}`,
        );
      if (value !== null) this.#values.set(name, value);
    }
  }

  text(name: string): string | undefined {
    return this.#values.get(name);
  }

  flag(name: string, fallback = false): boolean {
    const text = this.text(name)?.toLowerCase() ?? String(fallback);
    if (text !== 'true' && text !== 'false')
      throw new InvalidExpression(`The option "${name}" is true or false.`);
    return text === 'true';
  }

  timeFormats(): TimeFormats {
    const { timeZone } = this.#context;
    const zoneName = this.text('timeZone');
    return {
      timeZone,
      textZone: zoneName === undefined ? timeZone : zoneNamed(zoneName),
      datePattern: this.text('dateFormat'),
      timestampPattern: this.text('timestampFormat'),
      zonelessPattern: this.text('timestampNTZFormat'),
    };
  }

  /** What stands for text that does not fit the schema: null, unless the mode is FAILFAST. */
  onMismatch(): () => null {
    const mode = this.text('mode')?.toUpperCase() ?? 'PERMISSIVE';
    if (mode === 'PERMISSIVE') return () => null;
    if (mode !== 'FAILFAST') throw new InvalidExpression('The option "mode" is PERMISSIVE or FAILFAST.');
    return () => {
      throw new RowError('BAD_ARGUMENT', `The text given to ${this.#context.name} does not fit its schema.`);
    };
  }
}

export function schemaOf(argument: Expression): DataType {
  const type = parseSchema(String(constantValue(argument, 'The schema')));
  if (type.kind === 'struct' && type.fields.some(({ name }) => name === '_corrupt_record'))
    throw new InvalidExpression(
      '"_corrupt_record" is not supported. Set the option "mode" to FAILFAST to find bad text.',
    );
  return type;
}

/** A type as the `schema_of_` functions spell it. */
export function schemaText(type: DataType): string {
  if (type.kind === 'array') return `ARRAY<${schemaText(type.element)}>`;
  if (type.kind !== 'struct') return sparkTypeName(type).toUpperCase();
  const quoted = (name: string): string =>
    /^[a-z_]\w*$/i.test(name) ? name : `\`${name.replaceAll('`', '``')}\``;
  return `STRUCT<${type.fields.map((field) => `${quoted(field.name)}: ${schemaText(field.type)}`).join(', ')}>`;
}
