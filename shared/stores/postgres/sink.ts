import type pg from 'pg';
import type { SinkTarget } from '../sink.ts';
import { SqlSink } from '../sql/sink.ts';
import { postgresSession } from './session.ts';
import { sinkSettings } from './settings.ts';

export type Transaction = <Result>(
  access: 'read' | 'write',
  work: (client: pg.ClientBase) => Promise<Result>,
) => Promise<Result>;

export class PostgresSink extends SqlSink {
  readonly canKeepLater = true;

  constructor(target: SinkTarget, transaction: Transaction) {
    super(target, sinkSettings.parse(target.settings), (access, work) =>
      transaction(access, (client) => work(postgresSession(client))),
    );
  }
}
