import { at } from '../../core/collections.ts';
import { InvalidExpression } from '../../core/errors.ts';
import { jsonText, valueText } from '../../core/values/text.ts';
import { type DataType, isNested, isNumeric, type Present, type Value } from '../../core/values/types.ts';
import { constantValue, type Expression, nullStrict } from '../expression.ts';
import { followPath, readPath } from '../json/path.ts';
import { doubleJson, type Json, plainText, quoteJson, readJson } from '../json/tree.ts';
import { typedValue } from '../json/typed.ts';
import { datetimeFormatter } from '../patterns/format-datetime.ts';
import { parseSchema } from '../syntax/type-names.ts';
import { arrayOf, STRING } from '../types/coercion.ts';
import { sparkText } from '../types/to-text.ts';
import type { Bind, FunctionDefinition, Generator } from './definition.ts';
import { scalar } from './definition.ts';
import { requireStringRoom } from './room.ts';
import {
  coerce,
  compiled,
  MANY,
  onlyArgument,
  requireCount,
  strict,
  strictIn,
  wrongType,
} from './signature.ts';

let last: { readonly text: string; readonly json: Json | undefined } = { text: '', json: undefined };

/** Several paths are usually taken from one document in a row, so the last one read is kept. */
function read(text: string): Json | undefined {
  if (text !== last.text) last = { text, json: readJson(text) };
  return last.json;
}

const getJsonObject = strictIn(['string', 'string'], 'string', (_, args) => {
  const pathFor = compiled(args[1], 'JSON path', readPath);
  return (text, pathText) => {
    const [json, path] = [read(text), pathFor(pathText)];
    return json && path ? followPath(json, path) : null;
  };
});

const fromJson: Bind<Expression> = (args, context) => {
  requireCount(args, context, 2);
  const type = parseSchema(String(constantValue(at(args, 1), 'The schema')));
  if (type.kind === 'map' && type.key.kind !== 'string')
    throw new InvalidExpression("A JSON map's keys are strings.");
  const unreadable = type.kind === 'struct' ? type.fields.map(() => null) : null;
  return nullStrict(type, [coerce(at(args, 0), 'string', context)], (text: string): Value => {
    if (text.trim() === '') return null;
    const json = read(text);
    const isLoneElement = type.kind === 'array' && type.element.kind === 'struct' && json?.kind === 'object';
    const root: Json | undefined = isLoneElement ? { kind: 'array', items: [json] } : json;
    return (root && typedValue(root, type, context.timeZone)) ?? unreadable;
  });
};

const toJson: Bind<Expression> = (args, context) => {
  const argument = onlyArgument(args, context);
  const { type } = argument;
  if (!isNested(type)) throw wrongType(argument, 'a struct, an array or a map', context);
  const formatDatetime = datetimeFormatter("yyyy-MM-dd'T'HH:mm:ss.SSSXXX", context.timeZone);
  const leaf = (value: Present, own: DataType): string => {
    if (own.kind === 'float' || own.kind === 'double') return doubleJson(value as number, own.kind);
    if (own.kind === 'boolean' || isNumeric(own)) return sparkText(value, own);
    return quoteJson(own.kind === 'datetime' ? formatDatetime(value as string) : valueText(value, own));
  };
  return nullStrict(STRING, args, (value: Present) => {
    const text = jsonText(value, type, leaf, { omitNullFields: true });
    requireStringRoom(text.length);
    return text;
  });
};

const jsonTuple: Bind<Generator> = (args, context) => {
  requireCount(args, context, 2, MANY);
  const [document, ...keys] = args.map((argument) => coerce(argument, 'string', context));
  return {
    columns: keys.map((_, index) => ({ name: `c${index}`, type: STRING })),
    generate(row) {
      const json = read(String(document?.evaluate(row) ?? ''));
      const entries =
        json?.kind === 'object' ? json.entries.filter(([, value]) => value.kind !== 'null') : [];
      const textAt = (wanted: Value): Value => {
        const entry = entries.findLast(([key]) => key === wanted);
        return entry ? plainText(entry[1]) : null;
      };
      return [keys.map(({ evaluate }) => textAt(evaluate(row)))];
    },
  };
};

const arrayLength = strict(['string'], 'int', (text) => {
  const json = read(text);
  return json?.kind === 'array' ? json.items.length : null;
});

const objectKeys = strict(['string'], arrayOf(STRING), (text) => {
  const json = read(text);
  return json?.kind === 'object' ? json.entries.map(([key]) => key) : null;
});

export const JSON_FUNCTIONS: readonly FunctionDefinition[] = [
  scalar(
    'get_json_object(json, path)',
    'The text at a path such as $.items[0].sku or $.items[*].sku.',
    getJsonObject,
  ),
  scalar(
    'from_json(json, schema)',
    "Reads JSON into a type such as 'id bigint, price decimal(12,2)'.",
    fromJson,
  ),
  scalar('to_json(value)', 'Writes a struct, array or map, leaving out null fields.', toJson),
  scalar('json_array_length(json)', 'The number of elements in a JSON array.', arrayLength),
  scalar('json_object_keys(json)', 'The keys of a JSON object.', objectKeys),
  {
    kind: 'generator',
    usage: 'json_tuple(json, key, ...)',
    summary: 'One row with a column for each key.',
    bind: jsonTuple,
  },
];
