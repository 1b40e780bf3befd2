import type { Namespace } from '../../core/namespace.ts';
import type { Connector } from '../connector.ts';
import { readAddress } from './address.ts';
import { sinkSettings } from './settings.ts';

function namespaceProblem({ database, table }: Namespace): string | undefined {
  if (!/^[a-z\d][a-z\d-]{1,61}[a-z\d]$/.test(database))
    return 'Part 3 is a bucket: 3 to 63 lower-case letters, digits or inner "-".';
  if (!/^[\p{L}\p{N}_=-]+(\/[\p{L}\p{N}_=-]+)*$/u.test(table) || Buffer.byteLength(table) > 900)
    return 'Part 4 is a folder: up to 900 bytes of letters, digits, "_", "-" or "=", with "/" between its levels.';
  return undefined;
}

export const s3: Connector = {
  system: 's3',
  profile: {
    title: 'S3',
    modes: ['append'],
    converges: false,
    appends: 'atLeastOnce',
    readsBack: false,
    url: '`https://s3.eu-west-1.amazonaws.com`, or `https://ACCESS_KEY_ID@host:9000`',
    namespace: 'The bucket and the folder',
    guarantee:
      'An object is named after the rows in it, so writing the same rows again replaces it. A row that comes again among other rows is stored twice, with the same `ums_row_`.',
    testedAgainst: 'MinIO, with the Parquet read back by hyparquet',
    notTestedAgainst: "Amazon S3, Athena, TLS, signing with the function's role",
  },
  sinkSettings,
  namespaceProblem,
  sinkReach: ({ system, instance, database, table }) =>
    table.includes('/')
      ? {
          grant: `${system}.${instance}.${database}.*`,
          setting: 'namespace',
          reason: "A folder with levels may lie within another table's, so it takes the whole bucket.",
        }
      : undefined,
  checkInstance: (instance) => void readAddress(instance),
  connect: async (instance, bucket, { secrets }) =>
    (await import('./store.ts')).openS3(instance, bucket, secrets),
};
