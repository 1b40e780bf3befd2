/** What the contract suite needs to know of Redis, however it is run. `client()` reaches it without the connector. */
export function redisStore(client) {
  return {
    system: 'redis',
    database: 'shop',
    refused: { fields: 'name:string', good: 'a', bad: 'a\ud800' },
    lookup: ({ name }, pairs) =>
      `select id:long as found, name from ${name} where (${pairs.map(([column]) => column)}) in (${pairs.map(([, field]) => `\${${field}}`)})`,
    async read({ name }) {
      const names = await client().smembers(`shop_${name}`);
      const hashes = await Promise.all(names.map((own) => client().hgetall(own)));
      return hashes.map((hash) => ({ ...hash, ums_active_: { 1: '1', '-1': '0' }[hash.ums_active_] }));
    },
  };
}
