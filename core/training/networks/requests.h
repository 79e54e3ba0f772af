#pragma once

#include "core/training/message.h"

namespace taskscape {

class Session;

// One for each kind of request. Each takes "model", "seed" and, if there are any yet, "weights". Rows have "x",
// "scale" and "offset", and where they are needed "y", "head" and "outputs". A schedule is "rates" and "batch".
// If a network's loss or weights are not finite, the reply is "diverged" instead.
using Handler = Message(Session& session);

/// "tasks" sets of rows named 0, 1 and so on, together, on a schedule. Gives "weights" and "losses".
Handler answerTrain;
/// Of "rows". Gives the array that "output" names: "features", "logits" or each channel's mean square, "gram".
Handler answerApply;
/// Fits a new head to "rows" over the frozen backbone, in at most "iterations". Gives its "accuracy" on "test".
Handler answerProbe;
/// Fits a head to "rows" as Task2Vec does, and gives under "fisher" the Fisher information of each filter. The
/// head and its own come too, since only theirs can be checked by hand.
Handler answerFisher;
/// From "source" to "target" on a schedule, in the way that "walk" names. Gives the "path" and the "cost".
Handler answerWalk;
/// The ground cost of one stretch of a coupled walk, from "weights" to "later", at "time". It lets tests and benchmarks
/// reach that alone.
Handler answerCost;
/// A TorchScript "program" on "rows". Gives "features".
Handler answerScript;

/// Answers requests from one stream on another, until the first ends.
void serve(const std::function<bool(void*, std::size_t)>& in, const std::function<void(const Message&)>& send);

} // namespace taskscape
