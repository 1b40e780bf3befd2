import { at, chunks } from '../../core/collections.ts';
import { InvalidExpression, RowError } from '../../core/errors.ts';
import { suggestion } from '../../core/suggest.ts';
import { canonicalKey } from '../../core/values/text.ts';
import {
  type Column,
  columnIndex,
  type DataType,
  type Present,
  type Value,
} from '../../core/values/types.ts';
import { constant, constantValue, type Expression, nullStrict, type Values } from '../expression.ts';
import { arrayOf, BOOLEAN, commonType, STRING } from '../types/coercion.ts';
import { comparator } from '../types/ordering.ts';
import { flattened } from './arrays.ts';
import { type Bind, type CallContext, type FunctionDefinition, scalar } from './definition.ts';
import { coerce, elementType, mapType, onlyArgument, requireCount, unify, wrongType } from './signature.ts';

/** Maps and structs, and reaching into them and into arrays. */

export type Entry = readonly [Present, Value];

export function mapOf(entries: readonly Values[]): Values {
  const keys = entries.map(([key = null]) => key);
  if (keys.includes(null)) throw new RowError('BAD_MAP', "A map's key cannot be null.");
  if (new Set(keys.map((key) => canonicalKey([key]))).size < keys.length)
    throw new RowError('BAD_MAP', 'A map has one key twice.');
  return entries;
}

function pairs(args: readonly Expression[], { name }: CallContext): [Expression[], Expression[]] {
  if (args.length % 2 !== 0) throw new InvalidExpression(`"${name}" takes its arguments in pairs.`);
  return [args.filter((_, index) => index % 2 === 0), args.filter((_, index) => index % 2 === 1)];
}

const makeMap: Bind<Expression> = (args, context) => {
  const [keys, values] = pairs(args, context).map((side) => unify(side, context)) as [
    ReturnType<typeof unify>,
    ReturnType<typeof unify>,
  ];
  const converted = keys.args.flatMap((key, index) => [key, at(values.args, index)]);
  return {
    type: { kind: 'map', key: keys.type, value: values.type },
    evaluate: (row) =>
      mapOf(
        chunks(
          converted.map(({ evaluate }) => evaluate(row)),
          2,
        ),
      ),
  };
};

const mapFromArrays: Bind<Expression> = (args, context) => {
  requireCount(args, context, 2);
  const type = {
    kind: 'map',
    key: elementType(at(args, 0), context),
    value: elementType(at(args, 1), context),
  } as const;
  return nullStrict(type, args, (keys: Values, values: Values) => {
    if (keys.length !== values.length) throw new RowError('BAD_MAP', 'A map needs as many values as keys.');
    return mapOf(keys.map((key, index) => [key, values[index] ?? null]));
  });
};

function mapSide(side: 0 | 1): Bind<Expression> {
  return (args, context) => {
    const { key, value } = mapType(onlyArgument(args, context), context);
    return nullStrict(arrayOf(side === 0 ? key : value), args, (entries: readonly Entry[]) =>
      entries.map((entry) => entry[side]),
    );
  };
}

const mapEntries: Bind<Expression> = (args, context) => {
  const { key, value } = mapType(onlyArgument(args, context), context);
  const fields = [
    { name: 'key', type: key },
    { name: 'value', type: value },
  ];
  return nullStrict(arrayOf({ kind: 'struct', fields }), args, (entries: Values) => entries);
};

const mapFromEntries: Bind<Expression> = (args, context) => {
  const entry = elementType(onlyArgument(args, context), context);
  if (entry.kind !== 'struct' || entry.fields.length !== 2)
    throw wrongType(at(args, 0), 'an array of structs of two fields', context);
  const type = { kind: 'map', key: at(entry.fields, 0).type, value: at(entry.fields, 1).type } as const;
  return nullStrict(type, args, (entries: Values) =>
    entries.includes(null) ? null : mapOf(entries as Values[]),
  );
};

const concatenateMaps: Bind<Expression> = (args, context) => {
  if (args.length === 0) return constant({ kind: 'map', key: STRING, value: STRING }, []);
  const maps = unify(args, context);
  return nullStrict(mapType(at(maps.args, 0), context), maps.args, (...entries: Values[]) =>
    mapOf(flattened(entries) as Values[]),
  );
};

function findEntry(
  args: readonly Expression[],
  context: CallContext,
  result: DataType | undefined,
  give: (entry: Entry | undefined) => Value,
): Expression {
  requireCount(args, context, 2);
  const type = mapType(at(args, 0), context);
  const key = commonType([type.key, at(args, 1).type], "The map's keys and this one");
  const compare = comparator(key);
  const operands = [context.cast(at(args, 0), { ...type, key }), context.cast(at(args, 1), key)];
  return nullStrict(result ?? type.value, operands, (entries: readonly Entry[], wanted: Present) =>
    give(entries.find(([own]) => compare(own, wanted) === 0)),
  );
}

function elementAt(position: (index: number, length: number) => number): Bind<Expression> {
  return (args, context) => {
    if (args[0]?.type.kind === 'map')
      return findEntry(args, context, undefined, (entry) => entry?.[1] ?? null);
    requireCount(args, context, 2);
    const operands = [at(args, 0), coerce(at(args, 1), 'int', context)];
    return nullStrict(
      elementType(at(args, 0), context),
      operands,
      (items: Values, index: number) => items[position(index, items.length)] ?? null,
    );
  };
}

const fromZero = elementAt((index) => index);

const fromOne = elementAt((index, length) => {
  if (index === 0) throw new RowError('BAD_ARGUMENT', 'element_at counts from 1, or from -1 at the end.');
  return index > 0 ? index - 1 : length + index;
});

const subscript: Bind<Expression> = (args, context) => {
  const [container, key] = [at(args, 0), at(args, 1)];
  const { type } = container;
  const struct = type.kind === 'array' && key.type.kind === 'string' ? type.element : type;
  if (struct.kind !== 'struct') {
    if (type.kind === 'array' || type.kind === 'map') return fromZero(args, context);
    throw new InvalidExpression(
      `A ${type.kind} has no parts to reach into. For JSON text, use get_json_object.`,
    );
  }
  const name = String(constantValue(key, "A field's name"));
  const index = columnIndex(struct.fields, name);
  if (index < 0)
    throw new InvalidExpression(
      `Unknown field "${name}".${suggestion(
        name,
        struct.fields.map((field) => field.name),
      )}`,
    );
  const fieldOf = (fields: Value): Value => (fields as Values | null)?.[index] ?? null;
  const fieldType = at(struct.fields, index).type;
  return struct === type
    ? nullStrict(fieldType, [container], fieldOf)
    : nullStrict(arrayOf(fieldType), [container], (items: Values) => items.map(fieldOf));
};

function structOf(names: readonly string[], values: readonly Expression[]): Expression {
  const fields = values.map(({ type }, index): Column => ({ name: at(names, index), type }));
  return { type: { kind: 'struct', fields }, evaluate: (row) => values.map(({ evaluate }) => evaluate(row)) };
}

const namedStruct: Bind<Expression> = (args, context) => {
  const [names, values] = pairs(args, context);
  return structOf(
    names.map((name) => String(constantValue(name, "A field's name"))),
    values,
  );
};

export const MAPS: readonly FunctionDefinition[] = [
  scalar('array[index], map[key], struct.field', 'One part, or null. An index counts from 0.', subscript, {
    names: ['[]'],
  }),
  scalar('get(array, index)', 'The element at an index from 0, or null.', fromZero),
  scalar(
    'element_at(array or map, index or key)',
    'One part, or null. An index counts from 1, or from -1 at the end.',
    fromOne,
    { names: ['try_element_at'] },
  ),
  scalar('map(key, value, ...)', 'A map.', makeMap),
  scalar('map_from_arrays(keys, values)', 'A map of two arrays.', mapFromArrays),
  scalar(
    'map_from_entries(entries)',
    'A map of an array of structs, each a key and a value.',
    mapFromEntries,
  ),
  scalar('map_concat(map, ...)', 'One map with the entries of all.', concatenateMaps),
  scalar('map_entries(map)', 'Its keys and values, as an array of structs.', mapEntries),
  scalar('map_keys(map)', 'Its keys.', mapSide(0)),
  scalar('map_values(map)', 'Its values.', mapSide(1)),
  scalar('map_contains_key(map, key)', 'Whether it has the key.', (args, context) =>
    findEntry(args, context, BOOLEAN, (entry) => entry !== undefined),
  ),
  scalar(
    'struct(a, ...)',
    'A struct whose fields are named after the columns, or by "a as name".',
    (args, context) =>
      structOf(
        context.argumentNames().map((name, index) => name ?? `col${index + 1}`),
        args,
      ),
  ),
  scalar('named_struct(name, value, ...)', 'A struct with these field names.', namedStruct),
];
