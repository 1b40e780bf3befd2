import { at, lastResult } from '../../core/collections.ts';
import { InvalidExpression } from '../../core/errors.ts';
import { isNested, type Present, type Value } from '../../core/values/types.ts';
import { constant, constantValue, type Expression, nullStrict } from '../expression.ts';
import { inferType } from '../json/infer.ts';
import { followPath, readPath } from '../json/path.ts';
import { DEFAULT_SYNTAX, type Json, type JsonSyntax, plainText, readJson } from '../json/tree.ts';
import { typedValue } from '../json/typed.ts';
import { valueAsJson } from '../json/write.ts';
import { timeReader, timeWriter } from '../patterns/time-formats.ts';
import { arrayOf, STRING } from '../types/coercion.ts';
import { type Bind, type FunctionDefinition, type Generator, scalar } from './definition.ts';
import { Options, schemaOf, schemaText, TIME_OPTIONS } from './options.ts';
import { requireStringRoom } from './room.ts';
import { coerce, compiled, MANY, requireCount, strict, strictIn, wrongType } from './signature.ts';

/** Several paths are usually taken from one document in a row, so the last one read is kept. */
const read = lastResult((text: string) => readJson(text));
const readWithoutOptions = lastResult((text: string) => readJson(text, DEFAULT_SYNTAX));

const getJsonObject = strictIn(['string', 'string'], 'string', (_, args) => {
  const pathFor = compiled(args[1], 'JSON path', readPath);
  return (text, pathText) => {
    const [json, path] = [read(text), pathFor(pathText)];
    return json && path ? followPath(json, path) : null;
  };
});

const SYNTAX_OPTIONS = Object.keys(DEFAULT_SYNTAX);

function syntaxOf(options: Options): JsonSyntax {
  const flags = Object.entries(DEFAULT_SYNTAX).map(([name, fallback]) => [
    name,
    options.flag(name, fallback),
  ]);
  return Object.fromEntries(flags);
}

const fromJson: Bind<Expression> = (args, context) => {
  requireCount(args, context, 2, 3);
  const type = schemaOf(at(args, 1));
  if (type.kind === 'map' && type.key.kind !== 'string')
    throw new InvalidExpression("A JSON map's keys are strings.");
  const options = new Options(args[2], [...TIME_OPTIONS, ...SYNTAX_OPTIONS, 'mode'], context);
  const [syntax, onMismatch] = [syntaxOf(options), options.onMismatch()];
  const reading = { timeZone: context.timeZone, readTime: timeReader(options.timeFormats()), onMismatch };
  const unreadable = type.kind === 'struct' ? type.fields.map(() => null) : null;
  return nullStrict(type, [coerce(at(args, 0), 'string', context)], (text: string): Value => {
    if (text.trim() === '') return null;
    const json = args[2] ? readJson(text, syntax) : readWithoutOptions(text);
    const isLoneElement = type.kind === 'array' && type.element.kind === 'struct' && json?.kind === 'object';
    const root: Json | undefined = isLoneElement ? { kind: 'array', items: [json] } : json;
    return (root && typedValue(root, type, reading)) ?? onMismatch() ?? unreadable;
  });
};

const toJson: Bind<Expression> = (args, context) => {
  requireCount(args, context, 1, 2);
  const argument = at(args, 0);
  if (!isNested(argument.type)) throw wrongType(argument, 'a struct, an array or a map', context);
  const options = new Options(args[1], [...TIME_OPTIONS, 'ignoreNullFields', 'pretty', 'mode'], context);
  const writing = {
    timeZone: context.timeZone,
    writeTime: timeWriter(options.timeFormats()),
    ignoresNullFields: options.flag('ignoreNullFields', true),
    isPretty: options.flag('pretty'),
  };
  return nullStrict(STRING, [argument], (value: Present) => {
    const text = valueAsJson(value, argument.type, writing);
    requireStringRoom(text.length);
    return text;
  });
};

const schemaOfJson: Bind<Expression> = (args, context) => {
  requireCount(args, context, 1, 2);
  const options = new Options(args[1], [...SYNTAX_OPTIONS, 'primitivesAsString', 'prefersDecimal'], context);
  const sample = constantValue(coerce(at(args, 0), 'string', context), 'The sample');
  const json = typeof sample === 'string' ? readJson(sample, syntaxOf(options)) : undefined;
  if (!json) throw new InvalidExpression('The sample is not JSON.');
  const inference = {
    primitivesAsString: options.flag('primitivesAsString'),
    prefersDecimal: options.flag('prefersDecimal'),
  };
  return constant(STRING, schemaText(inferType(json, inference)));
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
    'from_json(json, schema[, options])',
    "Reads JSON into a type such as 'id bigint, price decimal(12,2)'.",
    fromJson,
  ),
  scalar('to_json(value[, options])', 'Writes a struct, array or map, leaving out null fields.', toJson),
  scalar(
    'schema_of_json(sample[, options])',
    'A schema for from_json that fits a constant sample.',
    schemaOfJson,
  ),
  scalar('json_array_length(json)', 'The number of elements in a JSON array.', arrayLength),
  scalar('json_object_keys(json)', 'The keys of a JSON object.', objectKeys),
  {
    kind: 'generator',
    usage: 'json_tuple(json, key, ...)',
    summary: 'One row with a column for each key.',
    bind: jsonTuple,
  },
];
