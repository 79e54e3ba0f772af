#include "core/report/method_definitions.h"

namespace taskscape {

// The switch has no default, so that the compiler reports a missing method.
std::string_view getMethodDefinition(Method method)
{
    switch (method) {
    case Method::Wte:
        return "Wasserstein task embedding: approximates OTDD by one vector for each task, from its transport plan to "
               "a shared reference.";
    case Method::Otdd:
        return "Optimal transport dataset distance: the lowest cost of moving one task's samples onto another's, "
               "counting features and labels.";
    case Method::Estimate:
        return "Estimated optimal transport dataset distance: WTE, calibrated on a few pairs that are solved exactly.";
    case Method::Wasserstein:
        return "2-Wasserstein distance: the exact optimal transport cost between the features, without labels.";
    case Method::Sinkhorn:
        return "Sinkhorn divergence: the optimal transport dataset distance with entropic regularisation, debiased.";
    case Method::Gromov:
        return "Gromov–Wasserstein distance: compares the distances within each task, so the feature spaces may "
               "differ.";
    case Method::Sliced:
        return "Sliced optimal transport dataset distance: the mean transport cost over random one-dimensional "
               "projections.";
    case Method::Mmd:
        return "Maximum mean discrepancy: the distance between the features' mean embeddings under a Gaussian kernel.";
    case Method::ProxyA:
        return "Proxy A-distance: how well a logistic regression tells the two tasks' samples apart, from 0 to 2.";
    case Method::Forward:
        return "Forward transfer: the drop in the target's test error when a frozen backbone is the source's rather "
               "than random.";
    case Method::RelativeForward:
        return "Relative forward transfer: the drop in the target's test error, as a fraction of the random "
               "backbone's error.";
    case Method::Forgetting:
        return "Catastrophic forgetting: the accuracy that a network loses on the source when it is fine-tuned on the "
               "target.";
    case Method::Coupled:
        return "Coupled transfer distance: the Fisher–Rao length of the weights' trajectory as source samples are "
               "transported to the target.";
    case Method::Uncoupled:
        return "Uncoupled transfer distance: the Fisher–Rao length of the weights' trajectory as the loss moves from "
               "source to target.";
    case Method::Finetune:
        return "Fine-tuning distance: the Euclidean length of the weights' trajectory until 95% of the final target "
               "accuracy.";
    case Method::Task2Vec:
        return "Task-to-vector embedding: the cosine distance between two tasks' Fisher information in one probe "
               "network.";
    case Method::AsymmetricTask2Vec:
        return "Asymmetric task-to-vector distance: Task2Vec, less a fraction of the source's distance from a trivial "
               "task.";
    case Method::Gram:
        return "Gram matrix distance: the cosine distance between a probe network's mean squared activations, as in "
               "Domain2Vec.";
    case Method::Otce:
        return "Optimal transport-based conditional entropy: combines the transport cost and the label entropy in the "
               "source's features.";
    case Method::FeatureOtce:
        return "Fast optimal transport-based conditional entropy: OTCE's label entropy alone, negated.";
    case Method::Nce:
        return "Negative conditional entropy of the target's labels, given the source network's predicted classes.";
    case Method::Leep:
        return "Log expected empirical prediction: the log-likelihood of the target's labels from the source network's "
               "class probabilities.";
    case Method::HScore:
        return "H-score: the between-class variance of the target's samples in the source's features, relative to "
               "their covariance.";
    case Method::LogMe:
        return "Logarithm of maximum evidence: the marginal likelihood of the target's labels under a linear model on "
               "the source's features.";
    case Method::Rsa:
        return "Representation similarity analysis: Spearman's ρ between two networks' dissimilarities of the target's "
               "samples.";
    case Method::Size:
        return "Source size: the number of source samples that are used, as a baseline for the predictors of transfer.";
    }
    return {};
}

} // namespace taskscape
