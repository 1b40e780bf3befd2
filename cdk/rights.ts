import { PolicyStatement } from 'aws-cdk-lib/aws-iam';
import type { Shelf } from '../shared/storage/held-rows.ts';

export const DEAD_LETTERS_ROOT: `${Shelf}/` = 'dead-letters/';
export const PARKED_ROOT: `${Shelf}/` = 'parked/';

export function allow(
  actions: readonly string[],
  resources: readonly string[],
  conditions?: Record<string, unknown>,
): PolicyStatement {
  return new PolicyStatement({ actions: [...actions], resources: [...resources], conditions });
}
