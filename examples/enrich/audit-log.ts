import { appendFile, mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { defineSink } from 'wormhole-serverless';

/** Appends a line for each change to a local file named after the table. */
export default defineSink({
  async write(rows, { options, table }) {
    const folder = String(options.folder);
    const lines = rows.map((row) => `${row.ums_ts_} ${row.ums_op_} ${row.id}\n`);
    await mkdir(folder, { recursive: true });
    await appendFile(join(folder, `${table}.log`), lines.join(''));
  },
});
