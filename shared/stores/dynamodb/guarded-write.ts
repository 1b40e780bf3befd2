import { type DynamoDBClient, PutItemCommand, UpdateItemCommand } from '@aws-sdk/client-dynamodb';
import { ID_FIELD } from '../../core/row.ts';
import type { Item } from './attributes.ts';
import { isNamed } from './errors.ts';

export interface GuardedWrite {
  readonly table: string;
  readonly key: Item;
  readonly present: Item;
  readonly absent: readonly string[];
  readonly version: bigint;
  readonly overwritesEqual: boolean;
  /** Attributes that it does not name stay as they are. */
  readonly keepsOthers: boolean;
}

export async function sendGuarded(
  client: DynamoDBClient,
  write: GuardedWrite,
  options: { abortSignal: AbortSignal },
): Promise<'written' | 'stale'> {
  try {
    if (write.keepsOthers) await client.send(updateCommand(write), options);
    else
      await client.send(
        new PutItemCommand({ ...guard(write), Item: { ...write.present, ...write.key } }),
        options,
      );
    return 'written';
  } catch (error) {
    if (isNamed(error, 'ConditionalCheckFailedException')) return 'stale';
    throw error;
  }
}

function guard({ table, version, overwritesEqual }: GuardedWrite) {
  return {
    TableName: table,
    ConditionExpression: `attribute_not_exists(#id) OR NOT attribute_type(#id, :number) OR #id ${overwritesEqual ? '<=' : '<'} :id`,
    ExpressionAttributeNames: { '#id': ID_FIELD },
    ExpressionAttributeValues: { ':id': { N: String(version) }, ':number': { S: 'N' } },
  };
}

function updateCommand(write: GuardedWrite): UpdateItemCommand {
  const guarded = guard(write);
  const present = Object.entries(write.present);
  const assignments = present.map((_, index) => `#s${index}=:s${index}`).join(',');
  const removals = write.absent.map((_, index) => `#r${index}`).join(',');
  return new UpdateItemCommand({
    ...guarded,
    Key: write.key,
    UpdateExpression: `SET ${assignments}${removals && ` REMOVE ${removals}`}`,
    ExpressionAttributeNames: {
      ...guarded.ExpressionAttributeNames,
      ...Object.fromEntries(present.map(([name], index) => [`#s${index}`, name])),
      ...Object.fromEntries(write.absent.map((name, index) => [`#r${index}`, name])),
    },
    ExpressionAttributeValues: {
      ...guarded.ExpressionAttributeValues,
      ...Object.fromEntries(present.map(([, value], index) => [`:s${index}`, value])),
    },
  });
}
