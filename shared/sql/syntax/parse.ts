import { init, parse } from '@guanmingchiu/sqlparser-ts';
import { messageOf } from '../../core/errors.ts';
import { SqlError } from '../errors.ts';
import { LIMITS } from '../limits.ts';
import type { Node, Query } from './ast.ts';
import { QueryReader } from './read-query.ts';
import { type Prepared, prepare } from './stand-ins.ts';
import { advance } from './tokens.ts';
import { type Tree, TreeReader } from './tree.ts';

const START = { line: 1, column: 1 };

/** @throws SqlError unless the text is one query that the engine understands. */
export async function parseQuery(sql: string): Promise<Query> {
  if (sql.length > LIMITS.queryCharacters) {
    throw new SqlError(
      `The query is longer than ${LIMITS.queryCharacters} characters. Split it into steps.`,
      START,
    );
  }
  const prepared = prepare(sql);
  const first = prepared.tokens[0];
  if (!first || !/^(select|with|values|\()$/i.test(first.text)) {
    throw new SqlError('A step is a query, which starts with "select" or "with".', first?.at ?? START);
  }
  await init();
  const reader = new TreeReader(prepared);
  const [statement, second] = parseStatements(prepared);
  if (second)
    throw new SqlError('A step is one query. Put the next in a step of its own.', reader.position(second));
  return new QueryReader(reader).query(
    statement.Query ?? reader.refuse(reader.variant(statement)[0], statement),
  );
}

/** @throws SqlError unless the text is one expression. */
export async function parseExpression(sql: string): Promise<Node> {
  const query = await parseQuery(`select ${sql}`);
  const { body } = query;
  const [item, another] =
    body.kind === 'select' && !body.from && !body.where && !body.having && !body.distinct ? body.items : [];
  const hasClauses =
    query.orderBy.length > 0 || query.limit || (body.kind === 'select' && body.groupBy.length > 0);
  if (!item || another || item.aliases.length > 0 || hasClauses)
    throw new SqlError('Write one expression, without "select" or "from".', START);
  return item.node;
}

function parseStatements(prepared: Prepared): Tree[] {
  try {
    return parse(prepared.text, 'spark');
  } catch (error) {
    throw syntaxError(messageOf(error), prepared);
  }
}

function syntaxError(message: string, { tokens }: Prepared): SqlError {
  if (message.includes('recursion limit'))
    return new SqlError('The query nests too deeply. Split it into steps.', START);
  const [, line, column] = /Line: (\d+), Column: (\d+)/.exec(message) ?? [];
  const token = tokens.find(({ at }) => at.line === Number(line) && at.column === Number(column));
  const expected = /Expected:? (.*?),? found/s.exec(message)?.[1];
  const found = token ? `"${token.text.slice(0, 40)}"` : 'the end of the query';
  const last = tokens.at(-1);
  const position = token?.at ?? (last ? advance(last.at, last.text) : START);
  return new SqlError(
    expected ? `Expected ${expected}, but found ${found}.` : `Cannot read ${found} here.`,
    position,
  );
}
