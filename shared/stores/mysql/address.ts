import type { Instance } from '../../spec/instance.ts';
import { readSqlAddress, type SqlAddress } from '../sql/address.ts';

export function readAddress(instance: Instance): SqlAddress {
  return readSqlAddress(instance, { title: 'MySQL', schemes: ['mysql', 'mariadb'], port: 3306 });
}
