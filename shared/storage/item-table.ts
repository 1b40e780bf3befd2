import {
  type AttributeValue,
  type DynamoDBClient,
  GetItemCommand,
  PutItemCommand,
  paginateQuery,
} from '@aws-sdk/client-dynamodb';
import { requireFormat } from './stored-format.ts';

export interface ItemKey {
  readonly partition: string;
  readonly sort: string;
}

export interface Item<Body> extends ItemKey {
  /** Rises with each write, so that a writer can tell whether it has seen the latest one. */
  readonly version: number;
  readonly body: Body;
}

/** The attribute names of the table's key, shared with whatever creates the table. */
export const TABLE_KEYS = { partition: 'pk', sort: 'sk' } as const;

/** The attribute by which DynamoDB expires an item, in epoch seconds. */
export const EXPIRY_ATTRIBUTE = 'expires';

const FORMAT = 1;

/** JSON documents in the DynamoDB table. Reads are consistent, and every write is a single item. */
export class ItemTable {
  readonly #client: DynamoDBClient;
  readonly #name: string;

  constructor(client: DynamoDBClient, name: string) {
    this.#client = client;
    this.#name = name;
  }

  async get<Body>(key: ItemKey): Promise<Item<Body> | undefined> {
    const request = { TableName: this.#name, Key: keyAttributes(key), ConsistentRead: true };
    const { Item } = await this.#client.send(new GetItemCommand(request));
    return Item && readItem(Item);
  }

  async *list<Body>(partition: string): AsyncIterable<Item<Body>> {
    const request = {
      TableName: this.#name,
      KeyConditionExpression: `${TABLE_KEYS.partition} = :partition`,
      ExpressionAttributeValues: { ':partition': { S: partition } },
      ConsistentRead: true,
    };
    for await (const page of paginateQuery({ client: this.#client }, request)) {
      for (const item of page.Items ?? []) yield readItem(item);
    }
  }

  /**
   * Writes unless the stored item has this version or a later one, and says whether it wrote. Writing
   * the version that was read plus one is therefore a compare-and-set.
   */
  async putIfNewer(item: Item<unknown>): Promise<boolean> {
    const version = { N: String(item.version) };
    const body = { S: JSON.stringify(item.body) };
    const command = new PutItemCommand({
      TableName: this.#name,
      Item: { ...keyAttributes(item), format: { N: String(FORMAT) }, version, body },
      ConditionExpression: 'attribute_not_exists(#version) or #version < :version',
      ExpressionAttributeNames: { '#version': 'version' },
      ExpressionAttributeValues: { ':version': version },
    });
    try {
      await this.#client.send(command);
      return true;
    } catch (error) {
      if ((error as Error).name === 'ConditionalCheckFailedException') return false;
      throw error;
    }
  }
}

function keyAttributes({ partition, sort }: ItemKey): Record<string, AttributeValue> {
  return { [TABLE_KEYS.partition]: { S: partition }, [TABLE_KEYS.sort]: { S: sort } };
}

function readItem<Body>(attributes: Record<string, AttributeValue>): Item<Body> {
  const partition = attributes[TABLE_KEYS.partition]?.S ?? '';
  const sort = attributes[TABLE_KEYS.sort]?.S ?? '';
  requireFormat(Number(attributes.format?.N), FORMAT, `The item ${partition}/${sort}`);
  return {
    partition,
    sort,
    version: Number(attributes.version?.N),
    body: JSON.parse(attributes.body?.S ?? ''),
  };
}
