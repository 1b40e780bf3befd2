import { it } from 'vitest';
import { FORMATS } from '../../shared/formats/registry.ts';
import { expectPage } from './declared-pages.ts';

const TABLE_FROM = {
  namespace: 'Its Kafka key, or else the namespace in the message',
  origin: "The source database's name for the table, which is in the message",
  topic: 'Its Kafka key, or else its topic',
};

it.each(FORMATS)('the page of $name is what the format declares', async (format) => {
  const { name, aliases = [], title, summary, tableFrom, testedAgainst, settings } = format;
  await expectPage(`docs/reference/formats/${name}.md`, {
    origin: 'format',
    title,
    summary,
    facts: [
      ['`format`', [name, ...aliases].map((own) => `\`${own}\``).join(' or ')],
      ["How a message's table is found", TABLE_FROM[tableFrom]],
      ['Tested against', testedAgainst],
    ],
    heading: 'Source settings',
    settings,
  });
});
