import { type Need, ungranted } from '../../control/grants.ts';
import { allRunningDefinitions, manifestOf, runningDefinitions } from '../../control/project-manifest.ts';
import { Refusal, refuseIfAny } from '../../control/refusal.ts';
import { groupBy } from '../../core/collections.ts';
import { tableAddress } from '../../core/namespace.ts';
import { UNKNOWN_TOPIC } from '../../core/record.ts';
import { Message } from '../../formats/message.ts';
import { ownAddress } from '../../formats/ums/format.ts';
import { type PastedMessage, pastedContent, pastedRecords } from '../../runners/preview/messages.ts';
import { mergedOutcomes, type Outcomes, sentSchema } from '../../runners/stream/sent.ts';
import { TopicFinder } from '../../runners/stream/topic-finder.ts';
import { settings } from '../../spec/fields.ts';
import { type AnyDefinition, streamsHearing } from '../../spec/flow.ts';

import { topicSchema } from '../../spec/source.ts';
import { refusingOutage } from '../failures.ts';
import { type Route, route } from '../route.ts';
import { messagesSchema } from './preview.ts';

const send = route({
  method: 'POST',
  path: '/projects/:project/messages',
  summary: 'Send messages, as a Kafka producer would',
  access: 'member',
  body: settings({
    topic: topicSchema
      .optional()
      .describe(
        "For the messages that name none. By default, that of the source which a message names, or the project's only one.",
      ),
    messages: messagesSchema,
  }),
  response: sentSchema,
  async handle({ configuration, project, caller, body, control: { ports } }) {
    if (!ports.send)
      throw new Refusal(
        'CONFLICT',
        'This environment reads a Kafka cluster of your own, whose offsets order the changes. Produce to that cluster.',
      );
    const byTopic = topicsOf(
      body.messages,
      body.topic,
      runningDefinitions(configuration, manifestOf(configuration, project)),
    );

    const all = allRunningDefinitions(configuration);
    const streamsOn = (topic: string): string[] => streamsHearing(all, topic);
    const unread = [...byTopic.keys()].find((topic) => streamsOn(topic).length === 0);
    if (unread && ports.deployment?.lacksKafka)
      throw new Refusal(
        'CONFLICT',
        `No Flow reads the topic "${unread}", and without Kafka nothing would keep the messages. Start a Flow first.`,
      );

    if (ports.deployment || caller.role !== 'admin')
      refuseIfAny('FORBIDDEN', ungranted(project.grants, needsToSend(byTopic)));

    const outcomes: Outcomes[] = [];
    for (const [topic, messages] of byTopic)
      outcomes.push(
        await ports
          .send(topic, messages, streamsOn(topic))
          .catch(refusingOutage('Some of the messages may have arrived.')),
      );
    const { flows, unmatched } = mergedOutcomes(outcomes);
    return {
      sent: body.messages.length,
      streams: [...new Set([...byTopic.keys()].flatMap(streamsOn))],
      flows: flows?.filter((own) => own.project === project.name),
      unmatched,
    };
  },
});

function topicsOf(
  messages: readonly PastedMessage[],
  given: string | undefined,
  flows: readonly AnyDefinition[],
): Map<string, PastedMessage[]> {
  const finder = new TopicFinder(flows);
  const byTopic = groupBy(
    messages,
    (message) =>
      (typeof message === 'string' ? undefined : message.topic) ??
      given ??
      finder.forMessage(pastedContent(message).value ?? Buffer.alloc(0)),
  );
  if (byTopic.has(UNKNOWN_TOPIC))
    throw new Refusal(
      'INVALID',
      "A message does not say which topic it is for, and the project's Flows do not read just one. Name the topic, or send the output of kcat -J, which has each record's.",
    );
  return byTopic;
}

/** A message that names its table reaches that table's Flows from any topic, so the project has to have the table too. */
function needsToSend(byTopic: ReadonlyMap<string, readonly PastedMessage[]>): Need[] {
  const tables = pastedRecords([...byTopic.values()].flat()).flatMap((record) => {
    const address = ownAddress(new Message(record));
    return address ? tableAddress(address.namespace) : [];
  });
  return [
    ...[...byTopic.keys()].map((grant): Need => ({ list: 'send', grant, path: ['topic'] })),
    ...[...new Set(tables)].map((grant): Need => ({ list: 'namespaces', grant, path: ['messages'] })),
  ];
}

export const MESSAGE_ROUTES: readonly Route[] = [send];
