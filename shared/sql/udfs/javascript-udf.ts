import { at } from '../../core/collections.ts';
import { CostlyFailure, InvalidExpression, RowError } from '../../core/errors.ts';
import { Decimal } from '../../core/values/decimal.ts';
import { valueText } from '../../core/values/text.ts';
import { type DataType, isNested, typeName, type Value } from '../../core/values/types.ts';
import { cellReader } from '../../formats/cells.ts';
import { umsType } from '../../formats/ums/encode.ts';
import type { Expression, Values } from '../expression.ts';
import type { Aggregate, Bind, CallContext, FunctionDefinition } from '../functions/definition.ts';
import { LIMITS } from '../limits.ts';
import { checkedDecimal } from '../types/decimal-types.ts';
import { Sandbox } from './sandbox.ts';
import { convertArguments, type Signature } from './signature.ts';

/** How an argument's text becomes a value inside the sandbox. Every other type stays text. */
const REVIVERS: Readonly<Record<string, string>> = {
  int: 'Number',
  float: 'Number',
  double: 'Number',
  long: 'BigInt',
  boolean: '((text) => text === "true")',
};

type Texts = (string | null)[];

export async function javascriptUdf(
  name: string,
  signature: Signature,
  body: string,
  isAggregate = false,
): Promise<FunctionDefinition> {
  const unsupported = [...signature.parameters.map(({ type }) => type), signature.result].find(
    (type) => isNested(type) || ['byte', 'short'].includes(type.kind),
  );
  if (unsupported)
    throw new InvalidExpression(
      `JavaScript cannot take or give ${typeName(unsupported)}. Use int, or JSON text.`,
    );

  if (!/\breturn\b/.test(body))
    throw new InvalidExpression('Its JavaScript is a function body, and needs a "return".');
  const source = wrap(signature, body);
  let sandbox: Sandbox | undefined = await start(source);
  const textsOf = (values: Values): Texts =>
    values.map((value, index) =>
      value === null ? null : valueText(value, at(signature.parameters, index).type),
    );
  const call = (texts: Texts | Texts[], context: CallContext): Value => {
    const answer = context.meter.timed(() => (sandbox as Sandbox).call(JSON.stringify(texts)));
    if ('text' in answer) return readResult(name, answer.text, signature.result, context);
    if (!answer.spent) throw new RowError('UDF_FAILED', `The UDF "${name}" threw an error.`, answer.error);
    sandbox = undefined;
    const limit =
      answer.spent === 'time'
        ? `${LIMITS.callMilliseconds} ms`
        : `its stack or ${LIMITS.sandboxMegabytes} MB`;
    throw new CostlyFailure(
      'UDF_LIMIT',
      `The UDF "${name}" needed more than ${limit} for one ${isAggregate ? 'group' : 'row'}.`,
    );
  };
  const declaration = {
    usage: `${name}()`,
    summary: 'A UDF in JavaScript.',
    isVolatile: () => /\brandom\b|Date\.now|new Date\(\s*\)/.test(body),
    async prepare() {
      sandbox ??= await start(source);
    },
  };
  const ofRow: Bind<Expression> = (args, context) => {
    const converted = convertArguments(signature, args, context);
    return {
      type: signature.result,
      evaluate: (row) => call(textsOf(converted.map(({ evaluate }) => evaluate(row))), context),
    };
  };
  // It is given all of a group's rows at once, so nothing ever has to be taken out of it.
  const ofGroup: Bind<Aggregate> = (args, context) => ({
    type: signature.result,
    args: convertArguments(signature, args, context),
    start() {
      const rows: Texts[] = [];
      return {
        add: (values) => void rows.push(textsOf(values)),
        result: () =>
          call(
            args.map((_, index) => rows.map((row) => row[index] ?? null)),
            context,
          ),
        resultCost: () => rows.length,
      };
    },
  });
  return isAggregate
    ? { ...declaration, kind: 'aggregate', bind: ofGroup }
    : { ...declaration, kind: 'scalar', bind: ofRow };
}

/** Values cross as JSON text in both directions, so no object of either side is ever seen by the other. */
function wrap({ parameters }: Signature, body: string): string {
  const revivers = parameters.map(({ type }) => REVIVERS[type.kind] ?? 'String');
  const names = parameters.map(({ name }) => name).join();
  return `((udf, revivers, { parse, stringify }, text) => (input) => {
    const revive = (value, index) =>
      value === null ? null : typeof value === "string" ? revivers[index](value) : value.map((own) => revive(own, index));
    const result = udf(...parse(input).map(revive));
    return stringify(result === null || result === undefined ? [] : [typeof result, text(result)]);
  })(new Function(${JSON.stringify(names)}, ${JSON.stringify(`"use strict";${body}`)}), [${revivers}], JSON, String)`;
}

async function start(source: string): Promise<Sandbox> {
  const sandbox = await Sandbox.create();
  const answer = sandbox.load(source);
  if ('error' in answer)
    throw new InvalidExpression(`Its JavaScript is not a function body: ${answer.error}.`);
  return sandbox;
}

function readResult(name: string, json: string, type: DataType, { timeZone }: CallContext): Value {
  const wrong = (problem: string): RowError =>
    new RowError('UDF_RESULT', `The result of the UDF "${name}" ${problem}.`);
  const [kind, text] = /^\[("\w+",".*")?\]$/s.test(json) ? (JSON.parse(json) as string[]) : ['object', ''];
  if (kind === undefined || text === undefined) return null;
  if (!['string', 'number', 'bigint', 'boolean'].includes(kind))
    throw wrong(`is ${kind === 'object' ? 'an' : 'a'} ${kind}. Return text, a number or a boolean`);
  if (kind === 'number' && ['long', 'decimal'].includes(type.kind) && !Number.isSafeInteger(Number(text))) {
    throw wrong(
      `is a JavaScript number, which may have been rounded. Return an exact ${typeName(type)} as text or a BigInt`,
    );
  }
  try {
    const value = cellReader(umsType(type))(text, { timeZone, subMicroseconds: 'reject' });
    return type.kind === 'decimal' && value instanceof Decimal
      ? checkedDecimal(value, type, `"${name}"`)
      : value;
  } catch (error) {
    throw error instanceof RowError && error.code === 'BAD_VALUE' ? wrong(error.message) : error;
  }
}
