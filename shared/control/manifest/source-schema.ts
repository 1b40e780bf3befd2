import type * as z from 'zod';
import { parseKafkaKey } from '../../core/address.ts';
import { matchesNamespace, namespaceOf, parseNamespace } from '../../core/namespace.ts';
import { isPattern } from '../../core/pattern.ts';
import { FORMATS, formatOf } from '../../formats/registry.ts';
import { choice, settings } from '../../spec/fields.ts';
import type { Remark } from '../../spec/remarks.ts';
import { commonSourceSettings, type Source, topicOf } from '../../spec/source.ts';

const formatSchema = choice(
  FORMATS.map(({ name }) => name) as [string, ...string[]],
  Object.fromEntries(FORMATS.flatMap(({ name, aliases = [] }) => aliases.map((alias) => [alias, name]))),
);

/** Formats that have a setting of one name share its schema. */
const formatSettings: object = Object.assign({}, ...FORMATS.map((format) => format.settings));

export const sourceSchema: z.ZodType<Source> = settings({
  ...commonSourceSettings.shape,
  format: formatSchema.default('ums').describe('How messages are written.'),
  ...formatSettings,
}).superRefine((source, context) => {
  const own = formatOf(source).settingsProblems?.(source) ?? [];
  for (const { path, message } of [...foreignSettings(source), ...own, ...topicProblems(source)])
    context.addIssue({ code: 'custom', path: [...path], message });
});

/** A setting that its format would ignore is a mistake, most often a missing `format`. */
function* foreignSettings(source: Source): Iterable<Remark> {
  for (const [setting, value] of Object.entries(source)) {
    const owners = FORMATS.filter((format) => setting in format.settings).map(({ name }) => name);
    if (value === undefined || owners.length === 0 || owners.includes(source.format)) continue;
    const message = `This is only for format: ${owners.join(', ')}. The source's is ${source.format}.`;
    yield { path: [setting], message };
  }
}

function* topicProblems(source: Source): Iterable<Remark> {
  if (!parseNamespace(source.namespace)) return;
  const topic = topicOf(source);
  if (!topic && (source.useDefaultKey || formatOf(source).tableFrom === 'origin')) {
    const message = 'Its messages do not name their namespace, so name the topic that they come on.';
    yield { path: ['topic'], message };
  }
  if (isPattern(topic) && source.renameKeyConfig)
    yield {
      path: ['renameKeyConfig'],
      message: 'These rules are for one topic. Name that, and not a pattern.',
    };
  const stray = source.renameKeyConfig?.find(({ topicName = topic, renameKey }) => {
    const target = parseKafkaKey(renameKey)?.namespace;
    return topicName !== topic && target && matchesNamespace(namespaceOf(source.namespace), target);
  });
  if (stray) {
    const message = `A source is read from one topic. Set its topic to "${stray.topicName}".`;
    yield { path: ['renameKeyConfig'], message };
  }
}
