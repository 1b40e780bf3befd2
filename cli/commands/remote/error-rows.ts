import type { Page } from '../../../shared/api/paging.ts';
import type { ErrorRow } from '../../../shared/engine/views/operators/faults.ts';
import { print, printNextPage } from '../../output/print.ts';
import { printable } from '../../output/text.ts';
import { ApiClient, path } from '../../remote/client.ts';
import type { TargetOptions } from '../../remote/target.ts';

interface ErrorRowOptions extends TargetOptions {
  readonly limit?: number;
  readonly after?: string;
}

export async function listErrorRows(project: string, flow: string, options: ErrorRowOptions): Promise<void> {
  const client = await ApiClient.open(options);
  const { items, next } = await client.call<Page<ErrorRow>>(
    'GET',
    path`/projects/${project}/flows/${flow}/error-rows`,
    { query: { limit: options.limit, after: options.after } },
  );
  print(options, { errorRows: items, next }, () =>
    items.length > 0
      ? items.map(textOf).join('\n')
      : `There are no ${options.after ? 'more ' : ''}error rows.`,
  );
  // An id is made of a row's key, so it may hold anything.
  printNextPage(options, next && printable(`'${next.replaceAll("'", "'\\''")}'`));
}

function textOf({ code, reason, detail, row }: ErrorRow): string {
  return [`${code}: ${reason}`, JSON.stringify(row), ...(detail ? [detail] : [])].join('\n  ');
}
