/** Where Oracle's server is stricter than H2, or speaks differently. Written from Oracle's SQL and error references. */

const QUOTED = /'(?:[^']|'')*'|"[^"]*"|--[^\n]*|\/\*.*?\*\//gs;
const TYPES = /^(number|binary_float|binary_double|date|timestamp|varchar2|char|clob|raw|blob|interval)\b/i;

export function oracleError(number, text) {
  const code = `ORA-${String(number).padStart(5, '0')}`;
  return Object.assign(new Error(`${code}: ${text}`), { code, errorNum: number });
}

export function requireOracleSql(sql, settings) {
  const bare = sql.replace(QUOTED, '_');
  if (/;|\blimit \d|\bif (not )?exists\b|\) as \w+ (where|union)/i.test(bare))
    throw oracleError(933, 'SQL command not properly ended');
  if (/^select\b/i.test(bare) && !/\bfrom\b/i.test(bare))
    throw oracleError(923, 'FROM keyword not found where expected');
  if (/""/.test(sql.replace(/'[^']*'/g, ''))) throw oracleError(3001, 'unimplemented feature');
  if (longestList(bare) > 1000) throw oracleError(1795, 'maximum number of expressions in a list is 1000');
  // H2 always reads ISO times, and Oracle only once it is told to.
  if (/cast\(:\w+ as (date|timestamp)/.test(bare) && !settings.includes("nls_timestamp_format = 'YYYY-MM-DD"))
    throw oracleError(1843, 'not a valid month');
  const [, condition = '', assignments = ''] =
    /^merge .*? on (.*?) when matched then update set (.*)/s.exec(sql) ?? [];
  const joined = condition.match(/t\."[^"]*" =/g) ?? [];
  if (joined.some((column) => assignments.includes(column)))
    throw oracleError(38104, 'Columns referenced in the ON Clause cannot be updated');
  for (const [, type] of sql.matchAll(/^(?:create|alter)/.test(sql) ? /[(,] ?"[^"]*" (\w+)/g : /$^/g))
    if (!TYPES.test(type)) throw oracleError(902, 'invalid datatype');
}

function longestList(sql) {
  let longest = 0;
  for (const { 0: opening, index } of sql.matchAll(/\bin \(/gi)) {
    let [depth, items] = [1, 1];
    for (let at = index + opening.length; depth > 0 && at < sql.length; at++) {
      depth += Number(sql[at] === '(') - Number(sql[at] === ')');
      if (depth === 1 && sql[at] === ',') items++;
    }
    longest = Math.max(longest, items);
  }
  return longest;
}

/** Gives H2's spelling, and the names of the parameters in their order. */
export function forH2(sql) {
  const names = [];
  const text = sql
    .replace(new RegExp(`${QUOTED.source}|:(\\w+)`, 'gs'), (token, name) =>
      name && names.push(name) ? '?' : token,
    )
    // The dictionary shows a column's comment as its collation.
    .replace(/ collate binary_ci/, " comment 'BINARY_CI'")
    .replace(/^rollback to /, 'rollback to savepoint ')
    .replace(/^alter session set current_schema =/, 'set schema')
    // Oracle's "modify" keeps a column's default.
    .replace(/^(alter table \S+) modify \(("[^"]*") (.*)\)$/, '$1 alter column $2 set data type $3')
    .replace(
      /(\w+) varchar2\((\d+) byte\)/g,
      (_, name, bytes) =>
        `${name} varchar2(${bytes}) constraint "BYTES ${name.toUpperCase()} ${Math.random()}" check (octet_length(${name}) <= ${bytes})`,
    );
  return { text: text.startsWith('alter session') ? 'set schema_search_path public' : text, names };
}

const ERRORS = new Map([
  [23505, [1, 'unique constraint (SHOP.SYS_C001) violated']],
  [23513, [2290, 'check constraint (SHOP.SYS_C002) violated']],
  [23506, [2291, 'integrity constraint (SHOP.SYS_C003) violated - parent key not found']],
  [23503, [2292, 'integrity constraint (SHOP.SYS_C003) violated - child record found']],
  [22018, [1722, 'invalid number']],
  [40001, [60, 'deadlock detected while waiting for resource']],
  [42101, [955, 'name is already used by an existing object']],
  [42102, [942, 'table or view does not exist']],
  [42104, [942, 'table or view does not exist']],
  [42121, [1430, 'column being added already exists in table']],
  [42122, [904, 'invalid identifier']],
  [90079, [1435, 'user does not exist']],
]);

export function fromH2(code, message) {
  const column = `"SHOP"."T"."${/(?:column "+|"BYTES )(\w+)/.exec(message)?.[1]}"`;
  if (code === 23502) return oracleError(1400, `cannot insert NULL into (${column})`);
  if (code === 22001 && /column "[^:]* (NUMERIC|NUMBER)/.test(message))
    return oracleError(1438, 'value larger than specified precision allowed for this column');
  if (code === 22001 || (code === 23513 && message.includes('"BYTES ')))
    return oracleError(12899, `value too large for column ${column}`);
  return oracleError(...(ERRORS.get(code) ?? [600, `internal error code, arguments: [${message}]`]));
}
