import { parseManifest } from '../../cli/input/manifest-file.ts';
import { namespaceOf } from '../../shared/core/namespace.ts';
import { tableFolder } from '../../shared/engine/backup/layout.ts';
import { eventOf } from '../../shared/runners/stream/kafka-event.ts';
import { groupIdOf } from '../../shared/runners/topics/mapping-settings.ts';
import { documentId } from '../../shared/stores/documents/layout.ts';
import { s3Sink } from '../../shared/stores/s3/sink.ts';
import { canal, dms, json, maxwell, mongoEvent, mysqlEvent, postgresEvent } from '../support/changes.ts';
import { save } from '../support/cli.ts';
import { decoderOf } from '../support/decode.ts';
import { temporaryFolder } from '../support/objects.ts';
import { openStream } from '../support/stream.ts';
import { FIRST_BATCH } from './shop.ts';

const ROW = { id: 1 };
const OFFSET = 4_294_967_296;

const MESSAGES = {
  'debezium mysql': mysqlEvent('u', ['001234', 4_000_000_000, 5], ROW),
  'debezium postgres': postgresEvent('u', '#9007199254740993', ROW),
  'debezium snapshot': postgresEvent('r', 77, ROW),
  'debezium mongodb': mongoEvent('c', { _id: 1 }),
  maxwell: maxwell('insert', ROW, { position: 'bin.001234:4000000000', xoffset: 5 }),
  'maxwell commit': maxwell('insert', ROW, { position: 'bin.001234:4000000000', commit: true }),
  canal: canal('INSERT', [{ id: '1' }]),
  dms: dms('insert', ROW),
  json: json(ROW),
};

/** What today's code works out for fixed inputs, and sinks, runs, Kafka and Secrets Manager hold on to. */
export async function identifiers() {
  const settings = { groupPrefix: 'wormhole.dev.main.' };
  return {
    ...versions(),
    ...(await sinkIdentifiers()),
    'consumer group': groupIdOf(settings, 'shop'),
    'consumer group of a long topic': groupIdOf(settings, 't'.repeat(249)),
    'backup folder': tableFolder(namespaceOf("MySQL.crm.商店.order's")),
    'backup folder of a long name': tableFolder(namespaceOf(`mysql.crm.shop.${'订'.repeat(30)}`)),
    "secret of a URL's password": await secretName(),
  };
}

function versions() {
  const entries = Object.entries(MESSAGES).map(([name, message]) => {
    const [[row]] = decoderOf({ format: name.split(' ')[0], epoch: 3 })(message, OFFSET);
    return [`ums_id_ of ${name}`, row.ums_id_];
  });
  return Object.fromEntries(entries);
}

/** Takes a batch from the real pipeline to the code that names documents, files and rows. */
async function sinkIdentifiers() {
  const found = {};
  const keepFile = async (key, body) => {
    found['S3 sink file'] = key;
    found.ums_row_ = JSON.parse(String(body).split('\n')[0]).ums_row_;
  };
  const sink = (target) => ({
    write(batch) {
      found["key in a Job's bucket"] = String(batch.changes[0].key);
      for (const keySpelling of ['escaped', 'original'])
        found[`document id, ${keySpelling}`] = documentId(batch.shape, batch.changes[0], { keySpelling });
      return s3Sink({ ...target, settings: { compress: false } }, keepFile).write(batch);
    },
  });
  const flow = {
    name: 'orders',
    source: 'kafka.local.shop.orders',
    steps: [{ sql: "select id, concat(name, '_') as name, price * 10 as price, paid from orders" }],
    sink: { namespace: 'postgresql.dw.lake.orders', keys: ['id', 'name', 'price', 'paid'] },
  };
  const connections = { use: (_instance, _database, work) => work({ sink }) };
  const { handler } = await openStream({ flows: [flow] }, { connections });
  await handler(eventOf(FIRST_BATCH.slice(0, 1)));
  return found;
}

async function secretName() {
  const instances = [{ system: 'postgresql', name: 'DW', url: 'postgres://app:secret@dw.invalid' }];
  const { manifest } = await parseManifest(
    save(temporaryFolder(), 'shop.json', { project: 'shop', instances }),
  );
  return manifest.instances[0].password.secret;
}
