import * as z from 'zod';
import type { Connector } from '../connector.ts';
import { readAddress, readDynamoLookup, tableProblem } from './settings.ts';

export const dynamodb: Connector = {
  system: 'dynamodb',
  profile: {
    title: 'DynamoDB',
    modes: ['upsert'],
    converges: true,
    appends: 'atLeastOnce',
    readsBack: true,
    scans: true,
    url: '`https://dynamodb.us-east-1.amazonaws.com`',
    namespace: '`default.orders` is the table `orders`, and `shop.orders` is the table `shop.orders`',
    guarantee:
      'Each row is one conditional write, in which DynamoDB compares `ums_id_` and writes in one step.',
    testedAgainst: 'dynalite 4. The conditional write also ran against moto 5.',
    notTestedAgainst: 'DynamoDB itself, IAM, TLS. Throttling is simulated by its reply.',
  },
  sinkSettings: z.object({}),
  usualDatabase: 'default',
  checkInstance: (instance) => void readAddress(instance),
  namespaceProblem: ({ database, table }) => tableProblem(database, table),
  settingsProblems: ({ keys }) =>
    keys.length > 2
      ? [{ path: ['keys'], message: 'A DynamoDB table has one key or two. Join the others in a SQL step.' }]
      : [],
  lookupKeys: (sql) => readDynamoLookup(sql).keys,
  connect: async (instance, database) => (await import('./store.ts')).openDynamo(instance, database),
};
