import {
  CreateScheduleCommand,
  DeleteScheduleCommand,
  type SchedulerClient,
  UpdateScheduleCommand,
} from '@aws-sdk/client-scheduler';
import { contentId } from '../../storage/stored-format.ts';
import { executionInput } from './execution-input.ts';
import type { Scheduler } from './jobs.ts';

interface SchedulerSettings {
  readonly group: string;
  readonly stateMachineArn: string;
  /** The role with which the Scheduler starts the state machine. */
  readonly roleArn: string;
}

export function eventBridgeScheduler(
  client: SchedulerClient,
  { group, stateMachineArn, roleArn }: SchedulerSettings,
): Scheduler {
  const named = (project: string, job: string): { Name: string; GroupName: string } => ({
    Name: `${job.replace(/[^\w-]/g, '_').slice(0, 31)}-${contentId(`${project}/${job}`)}`,
    GroupName: group,
  });
  return {
    async set(project, job, { expression, timeZone }) {
      const start = { project, job, scheduledTime: '<aws.scheduler.scheduled-time>' };
      // An update resets whatever it leaves out, so both calls send the whole schedule.
      const schedule = {
        ...named(project, job),
        ScheduleExpression: expression,
        ScheduleExpressionTimezone: timeZone,
        FlexibleTimeWindow: { Mode: 'OFF' as const },
        Target: { Arn: stateMachineArn, RoleArn: roleArn, Input: executionInput(start, 0) },
      };
      await client.send(new CreateScheduleCommand(schedule)).catch((error: Error) => {
        if (error.name !== 'ConflictException') throw error;
        return client.send(new UpdateScheduleCommand(schedule));
      });
    },
    async remove(project, job) {
      await client.send(new DeleteScheduleCommand(named(project, job))).catch((error: Error) => {
        if (error.name !== 'ResourceNotFoundException') throw error;
      });
    },
  };
}
