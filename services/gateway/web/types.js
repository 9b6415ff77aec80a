// The parts of the API's JSON that the page reads. proto/agentvault/v1 says what they mean.

/**
 * @typedef {{ name: string, roles: string[], scope: object | null }} Caller
 * @typedef {{ hash: string, size: number }} BlobRef
 * @typedef {{ steps: number, tokens: number, cost_micros: number, time_ms: number }} Budget
 * @typedef {{ from: string, until: string }} TimeRange
 * @typedef {{ tasks: Record<string, number>, blocks: Record<string, number>, spent: Budget | null }} Tally
 * @typedef {{ kept: BlobRef | null, dropped_bytes: number, head_bytes: number }} Output
 * @typedef {{ command: string, base_step: number, head_step: number, output: string }} Reproduction
 * @typedef {{ first_line: number, last_line: number, text: string, step: number, checked: string }} Suggestion
 * @typedef {{ path: string, line: number, severity: string | null, message: string, rule: string, reproduction: Reproduction | null, suggestion: Suggestion | null }} Finding
 * @typedef {{ repo: string, forge: string | null, pull_request: number, branch: string, named: string }} Destination
 * @typedef {{ name: string, description: string, needs_repo: boolean, sets_up: string | null }} Chore
 * @typedef {{ name: string, version: string }} Agent
 * @typedef {{ kind: string, time: string, text: string, depth: number }} TimelineEvent
 * @typedef {{ path: string, flags: string[] }} TreeFile
 * @typedef {{ kind: string, tree: string, check: number }} Job
 * @typedef {{ passed: number, failed: number, skipped: number }} TestCounts
 * @typedef {{ status: string | null, tests: TestCounts | null, tree: string, reused_task: string }} JobResult
 * @typedef {"newly_failing" | "no_longer_run" | "flaky" | "still_failing" | "fixed" | "fail_without_fix" | "pass_without_fix" | "newly_passing"} TestList
 * @typedef {CheckRuns & Record<TestList, string[]>} Check
 */

/**
 * @typedef {object} CheckRuns
 * @property {string} name
 * @property {string} command
 * @property {string} base
 * @property {string} patched
 * @property {string} without_fix
 * @property {string[]} notes
 * @property {Record<string, number>} counts
 * @property {TestCounts | null} base_tests
 * @property {TestCounts | null} patched_tests
 * @property {boolean} is_flaky
 * @property {string} tree
 * @property {number} base_step
 * @property {number} patched_step
 */

/**
 * @typedef {object} Commit
 * @property {string} id
 * @property {number} position
 * @property {string} kind
 * @property {string} time
 * @property {string} author
 * @property {string[]} parents
 * @property {Record<string, any>} body Fields at their defaults are left out.
 */

/**
 * @typedef {object} Block
 * @property {string} class
 * @property {string} source
 * @property {string} action
 * @property {string} target
 * @property {string} call
 * @property {string} process
 * @property {string} detail
 * @property {string} remedy
 * @property {string} commit
 * @property {number} count
 * @property {number} step
 * @property {boolean} on_base
 */

/**
 * @typedef {object} StepResult
 * @property {Output | null} stdout
 * @property {Output | null} stderr
 * @property {Record<string, number>} dropped
 * @property {{ wall_ms: number, cpu_ms: number, peak_memory_bytes: number } | null} usage
 * @property {JobResult | null} job
 */

/**
 * @typedef {object} Step
 * @property {number} number
 * @property {string} title
 * @property {string} tool
 * @property {string | null} outcome
 * @property {number | null} exit_code
 * @property {string} error
 * @property {{ backend: string, profile: string, unenforced: string[], egress: string[], environment: string } | null} start
 * @property {StepResult | null} result
 * @property {Job | null} job
 * @property {number} programs
 * @property {string} gap
 */

/**
 * @typedef {object} Proposal
 * @property {string} title
 * @property {string} summary
 * @property {Finding[]} findings
 * @property {string} patch
 * @property {string[]} skipped
 * @property {string} cut_short
 * @property {{ reason: string | null, detail: string }[]} incomplete
 * @property {string[]} examined
 * @property {string[]} held_back
 * @property {string[]} [notes]
 */

/**
 * @typedef {object} Audit
 * @property {string} verdict
 * @property {boolean} by_model
 * @property {{ verdict: string, rule: string, message: string }[]} concerns
 */

/**
 * @typedef {object} Task
 * @property {string} task_id
 * @property {string} agent
 * @property {TimelineEvent[]} timeline
 * @property {string} state
 * @property {string} error
 * @property {string} waiting
 * @property {string} task
 * @property {string} chore
 * @property {string | null} mode
 * @property {string} submitter
 * @property {string} create_time
 * @property {string} end_time
 * @property {string[]} plan
 * @property {Step[]} steps
 * @property {Block[]} blocks
 * @property {Proposal | null} proposal
 * @property {boolean} erased
 * @property {Audit | null} audit
 * @property {Destination | null} destination
 * @property {string} commit
 * @property {Budget | null} spent
 * @property {boolean} cost_unknown
 * @property {{ text: string, files: TreeFile[] } | null} tree_diff
 * @property {string} withheld
 * @property {{ approved: boolean, by: string, signed_by: string, note: string, time: string } | null} decision
 * @property {{ outcome: string | null, detail: string, commit: string } | null} publication
 * @property {string} superseded_by
 * @property {string} rerun_of
 * @property {string} receipt_hash
 * @property {Check[]} checks
 * @property {{ proved: boolean, summary: string } | null} proof
 * @property {string} setup_error
 */

/**
 * @typedef {object} Verdict
 * @property {boolean} ok
 * @property {{ kind: string | null, position: number | null, reason: string } | null} fault
 * @property {number} commits
 * @property {number} evidence
 * @property {number} blobs
 * @property {number} blobs_erased
 * @property {string[]} caveats
 */

/**
 * @typedef {object} Report
 * @property {TimeRange} time
 * @property {string} zone
 * @property {{ schedule: string, due: string, count: number, reason: string }[]} missed
 * @property {Tally} night
 * @property {Tally} day
 * @property {Budget | null} budget
 * @property {Verdict | null} verdict
 * @property {{ date: string, tally: Tally }[]} nights
 * @property {number} awaiting
 * @property {Task[]} queue
 * @property {Task[]} incomplete
 * @property {Task[]} withheld
 * @property {boolean} more_to_see
 * @property {string[]} [drop_faults]
 */

/**
 * @typedef {object} Preview
 * @property {{ branch: string, title: string, body: string, comments: { path: string, line: number, body: string }[] }} outgoing
 * @property {{ base: string, tree: string }} change
 * @property {string} digest
 * @property {boolean} signature_required
 */

/**
 * What a view is given. `signal` aborts when the person leaves it.
 * @typedef {{ caller: Caller, query: URLSearchParams, signal: AbortSignal }} Visit
 */

export {};
