import { isText } from '../../core/values/types.ts';
import { type Expression, nullStrict } from '../expression.ts';
import { BINARY, STRING } from '../types/coercion.ts';
import type { Bind } from './definition.ts';

/** The ways in which a function of strings takes binary data. */

export const isBinary = (argument: Expression | undefined): boolean => argument?.type.kind === 'binary';

/** Chooses by the first argument: Spark works on the bytes of a binary value, not on its text. */
export function orBytes(onText: Bind<Expression>, onBytes: Bind<Expression>): Bind<Expression> {
  return (args, context) => (isBinary(args[0]) ? onBytes : onText)(args, context);
}

/** Works on bytes as it does on text, since Latin-1 has one character for each byte. */
function throughLatin1(onText: Bind<Expression>): Bind<Expression> {
  return (args, context) => {
    const texts = args.map((argument) =>
      isBinary(argument)
        ? nullStrict(STRING, [argument], (bytes: Buffer) => bytes.toString('latin1'))
        : argument,
    );
    const result = onText(texts, context);
    return isText(result.type)
      ? nullStrict(BINARY, [result], (text: string) => Buffer.from(text, 'latin1'))
      : result;
  };
}

/** Works on bytes if the arguments at all these positions are binary, and otherwise on text. */
export function textOrBytes(positions: readonly number[], onText: Bind<Expression>): Bind<Expression> {
  return (args, context) =>
    (positions.every((position) => isBinary(args[position])) ? throughLatin1(onText) : onText)(args, context);
}
