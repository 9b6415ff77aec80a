// What a token may do, so that the page offers no dead button. The gateway enforces it.

/** @import { Caller } from "./types.js" */

/**
 * @param {Caller} caller
 * @param {string[]} roles
 */
const hasAny = (caller, ...roles) =>
  caller.roles.some((role) => role === "admin" || roles.includes(role));

/** @param {Caller} caller */
export const maySeeTasks = (caller) => hasAny(caller, "submitter", "approver");

/** @param {Caller} caller A token with a scope sees its own tasks, and nothing of the ledger. */
export const mayReadLedger = (caller) => maySeeTasks(caller) && !caller.scope;

/** @param {Caller} caller */
export const maySubmit = (caller) => hasAny(caller, "submitter");

/** @param {Caller} caller */
export const mayApprove = (caller) => hasAny(caller, "approver") && !caller.scope;
