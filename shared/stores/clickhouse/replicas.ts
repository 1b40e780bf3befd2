import { randomUUID } from 'node:crypto';
import type { Table } from './table.ts';

/** The settings by which a table with several replicas behaves like one. Each ends a statement, before its format. */

/**
 * In ClickHouse Cloud, this makes the replica that answers catch up first. A table without replicas takes no notice.
 * On a Replicated table it goes by quorum inserts alone, which this sink does not make, and can hide any other rows.
 */
export function readSettings({ engine }: Table): string {
  return /^(Replicated|Distributed)/.test(engine) ? '' : 'settings select_sequential_consistency = 1';
}

/** These tables drop an insert that equals a recent one, as does a repair that brings back what an earlier write had. */
export function repairSettings({ engine }: Table): string {
  const dropsRepeats = /^(Replicated|Shared)|non_replicated_deduplication_window/.test(engine);
  return dropsRepeats ? `settings insert_deduplication_token = '${randomUUID()}'` : '';
}
