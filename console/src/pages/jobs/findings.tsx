import { Anchor, Table, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { path } from '../../api/client.ts';
import type { Manifest, RunStatus } from '../../api/types.ts';
import { Cell, RowsTable } from '../../components/tables.tsx';
import { tableOf, withTable } from '../../flows.ts';
import { count } from '../../format.ts';
import { offeredRow } from '../rows/key-fields.tsx';

type Example = NonNullable<RunStatus['verification']>['examples'][number];

/** The rows that a verify or an audit has found wrong, a line for each column that differs. */
export function Findings({ run, manifest }: { run: RunStatus; manifest: Manifest }): ReactNode {
  const { examples = [], against } = run.verification ?? {};
  const headings = [
    'finding',
    'key',
    'column',
    ...(against === 'origin' ? ['in the origin', 'in the sink'] : []),
    '',
  ];
  const tables =
    run.tables?.flatMap(({ table, keys }) =>
      keys
        ? [[table, ...Object.values(keys).map((total) => (total === null ? 'not checked' : count(total)))]]
        : [],
    ) ?? [];
  return (
    <>
      {tables.length > 0 && (
        <RowsTable
          label="Findings by table"
          table={{
            columns: ['table', ...Object.keys(run.verification?.keys ?? {})].map((name) => ({ name })),
            rows: tables,
          }}
        />
      )}
      {examples.length > 0 && (
        <>
          <div className="rows">
            <Table stickyHeader verticalSpacing={3} aria-label="Findings">
              <Table.Thead>
                <Table.Tr>
                  {headings.map((heading) => (
                    <Table.Th key={heading} fz="xs">
                      {heading}
                    </Table.Th>
                  ))}
                </Table.Tr>
              </Table.Thead>
              <Table.Tbody>
                {[...examples.entries()].map(([index, example]) => (
                  <Lines
                    key={index}
                    example={example}
                    withValues={against === 'origin'}
                    project={run.project}
                    source={sourceOf(example, run, manifest)}
                  />
                ))}
              </Table.Tbody>
            </Table>
          </div>
          <Text c="dimmed">
            Trace a key to see why. A repair rewrites the rows that differ or are missing, and one from the
            origin also deletes extra ones.
          </Text>
        </>
      )}
    </>
  );
}

function Lines({
  example,
  withValues,
  project,
  source,
}: {
  example: Example;
  withValues: boolean;
  project: string;
  source: string | undefined;
}): ReactNode {
  const { table, finding, key, columns = [], values, reason, isMended } = example;
  const named =
    (table ? `${table}: ` : '') +
    Object.entries(key)
      .map((pair) => pair.join('='))
      .join(', ');
  const names = values ? Object.keys(values) : [reason ?? columns.join(', ')];
  return (names.length > 0 ? names : ['']).map((name, index) => (
    <Table.Tr key={name}>
      <Table.Td>{index === 0 && (isMended ? `${finding}, mended` : finding)}</Table.Td>
      <Table.Td>{index === 0 && named}</Table.Td>
      <Table.Td>{name}</Table.Td>
      {withValues &&
        (['origin', 'sink'] as const).map((side) => (
          <Table.Td key={side}>{values?.[name] && <Cell text={values[name][side]} />}</Table.Td>
        ))}
      <Table.Td>
        {index === 0 && source && (
          <Anchor
            component={Link}
            size="xs"
            href={path`/projects/${project}/trace`}
            onClick={() => offeredRow.set({ source, key })}
          >
            Trace
          </Anchor>
        )}
      </Table.Td>
    </Table.Tr>
  ));
}

/** Undefined for a row of a view's answer, which comes of many. */
function sourceOf({ table }: Example, run: RunStatus, { jobs, flows }: Manifest): string | undefined {
  const job = jobs.find(({ name }) => name === run.job);
  const flow = flows.find(({ name }) => name === job?.flow);
  if (flow?.kind === 'view')
    return Object.entries(flow.inputs).find(([name]) => name.toLowerCase() === table)?.[1].source;
  const source = job?.source ?? flow?.source;
  return source && table && tableOf(source) === '*'
    ? withTable(source, table.slice(table.lastIndexOf('.') + 1))
    : source;
}
