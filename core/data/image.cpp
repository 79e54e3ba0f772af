#include "core/data/image.h"

#include "core/base/parallel.h"
#include "core/data/model_resize.h"

#include <fmt/format.h>

#include <cmath>

namespace taskscape {
namespace {

/// The source positions that one output position averages.
struct Taps {
    Index first = 0;
    std::vector<double> weights;
};

std::vector<Taps> triangleFilter(Index from, Index to)
{
    const double step = static_cast<double>(from) / static_cast<double>(to);
    const double radius = std::max(step, 1.0);
    std::vector<Taps> filter(to);
    for (Index position = 0; position < to; ++position) {
        const double centre = (static_cast<double>(position) + 0.5) * step - 0.5;
        Taps& taps = filter[position];
        taps.first = std::max<Index>(0, static_cast<Index>(std::floor(centre - radius)) + 1);
        for (Index source = taps.first; source < from && static_cast<double>(source) < centre + radius; ++source)
            taps.weights.push_back(1 - std::abs(static_cast<double>(source) - centre) / radius);
        auto weights = Vector::Map(taps.weights.data(), std::ssize(taps.weights));
        weights /= weights.sum();
    }
    return filter;
}

class Resampler {
public:
    Resampler(const ImageShape& from, const Redraw& redraw)
        : m_seen(redraw.seen(from)), m_to(redraw.to), m_down(triangleFilter(m_seen.height, m_to.height)),
          m_across(triangleFilter(m_seen.width, m_to.width)), m_channelStep(from.offset(0, 0, 1)),
          m_planes(from.channels >= 3 ? m_to.channels : 1), m_greys(from.channels >= 3 && m_to.channels == 1),
          m_line(m_seen.width * m_planes)
    {
        m_plane = {nullptr, from.height, from.width, from.offset(1, 0, 0), from.offset(0, 1, 0)};
        if (redraw.orientation.transposed)
            m_plane = m_plane.transposed();
        const auto start = [&](Index size, Index keptSize, bool reversed, Index& stride) {
            const Index margin = (size - keptSize) / 2;
            m_start += (reversed ? size - 1 - margin : margin) * stride;
            stride = reversed ? -stride : stride;
        };
        start(m_plane.rows, m_seen.height, redraw.orientation.flipped, m_plane.rowStride);
        start(m_plane.columns, m_seen.width, redraw.orientation.mirrored, m_plane.columnStride);
    }

    template <typename T>
    void draw(const T* image, T* out)
    {
        for (const Taps& down : m_down) {
            std::ranges::fill(m_line, 0);
            Index y = down.first;
            for (const double weight : down.weights)
                addLine(image + m_start + y++ * m_plane.rowStride, weight);
            for (const Taps& across : m_across) {
                for (Index channel = 0; channel < m_to.channels; ++channel) {
                    Index place = across.first * m_planes + (m_planes > 1 ? channel : 0);
                    double sum = 0;
                    for (const double weight : across.weights)
                        sum += weight * m_line[std::exchange(place, place + m_planes)];
                    *out++ = static_cast<T>(sum + (std::is_integral_v<T> ? 0.5 : 0));
                }
            }
        }
    }

private:
    template <typename T>
    void addLine(const T* __restrict line, double weight)
    {
        double* __restrict sums = m_line.data();
        const Index step = m_plane.columnStride;
        if (step == m_planes && (m_planes == 1 || m_channelStep == 1) && !m_greys) {
            for (Index k = 0; k < std::ssize(m_line); ++k)
                sums[k] += weight * line[k];
            return;
        }
        for (Index x = 0; x < m_seen.width; ++x) {
            const auto at = [&](Index channel) -> double { return line[x * step + channel * m_channelStep]; };
            for (Index channel = 0; channel < m_planes; ++channel)
                *sums++ += weight * (m_greys ? 0.299 * at(0) + 0.587 * at(1) + 0.114 * at(2) : at(channel));
        }
    }

    ImageShape m_seen;
    ImageShape m_to;
    std::vector<Taps> m_down;
    std::vector<Taps> m_across;
    Index m_channelStep;
    /// How many channels are filtered, and whether they are the luminance of three.
    Index m_planes;
    bool m_greys;
    /// The strides of one channel as it is seen, from `m_start`.
    View<const char> m_plane;
    Index m_start = 0;
    std::vector<double> m_line;
};

template <typename T>
void resampleOrCopy(const T* image, const ImageShape& from, const Redraw& redraw, T* out)
{
    if (redraw.modelResize) {
        const ImageShape seen = redraw.seen(from);
        const Redraw upright{{seen.height, seen.width, redraw.to.channels}, redraw.orientation, redraw.crop};
        std::vector<T> converted(upright.changes(from) ? upright.to.size() : 0);
        if (!converted.empty())
            Resampler(from, upright).draw(image, converted.data());
        resizeForModel(converted.empty() ? image : converted.data(), upright.to, *redraw.modelResize, redraw.to, out);
    } else if (redraw.changes(from)) {
        Resampler(from, redraw).draw(image, out);
    } else {
        std::copy_n(image, from.size(), out);
    }
}

} // namespace

std::string ImageShape::text() const
{
    return fmt::format("{} × {} {}", height, width, channels < 3 ? "grey" : "colour");
}

ImageShape Redraw::seen(ImageShape from) const
{
    if (orientation.transposed)
        std::swap(from.height, from.width);
    if (crop > 0)
        from.height = from.width =
            std::max<Index>(1, std::lround(crop * static_cast<double>(std::min(from.height, from.width))));
    return from;
}

Features redrawImages(const Features& images, const ImageShape& from, const Redraw& redraw)
{
    return visitDense(
        [&]<typename T>(const MatrixOf<T>& matrix) {
            MatrixOf<T> out = largeMatrix<T>(matrix.rows(), redraw.to.size());
            parallelChunks(matrix.rows(), 64, [&](Index first, Index count) {
                Resampler resampler(from, redraw);
                for (Index row = first; row < first + count; ++row) {
                    if (redraw.modelResize)
                        resampleOrCopy(&matrix(row, 0), from, redraw, &out(row, 0));
                    else
                        resampler.draw(&matrix(row, 0), &out(row, 0));
                }
            });
            return Features{std::move(out), images.scale, images.offset};
        },
        images.stored);
}

void redrawImage(const std::uint8_t* image, const ImageShape& from, const Redraw& redraw, std::uint8_t* out)
{
    resampleOrCopy(image, from, redraw, out);
}

void redrawImage(const float* image, const ImageShape& from, const Redraw& redraw, float* out)
{
    resampleOrCopy(image, from, redraw, out);
}

} // namespace taskscape
