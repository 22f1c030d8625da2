//! Placement, the ranks' environment, the wire format and the job's state machine.
