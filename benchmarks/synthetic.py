"""Up to 150,000 distinct facts about an imagined company's services, in Chinese and English. Always the same ones."""

import random
from dataclasses import dataclass
from functools import cache
from itertools import product

AREAS = """abacus almanac anchor atlas aurora beacon bramble canyon cedar cobalt comet condor dune ember falcon fjord
garnet glacier harbor heron indigo jasper juniper kestrel lagoon lantern lotus maple meadow mistral nebula nimbus oasis
onyx orchid osprey pebble pinnacle prairie quartz quill raven reef saffron sequoia sierra sparrow summit talon thistle
topaz tundra umber vale velvet walnut willow yarrow zenith zephyr""".split()  # noqa: SIM905
PARTS = """agent aggregator archiver auditor balancer bot bridge builder catalog classifier collector compactor
connector console converter crawler digest dispatcher editor enricher exporter feed fetcher forwarder importer indexer
ingest inspector ledger loader mailer mapper matcher notifier parser planner player portal publisher ranker reaper
recorder relay renderer resolver router scanner signer uploader watcher""".split()  # noqa: SIM905
VALUES = {
    "store": ["Redis", "DynamoDB", "RocksDB", "etcd", "Cassandra", "MinIO", "TiDB", "BigQuery"],
    "language": ["Rust", "Kotlin", "Elixir", "TypeScript", "Scala", "Ruby", "C#", "Swift"],
    "team": ["platform", "growth", "insights", "mobile", "identity", "commerce", "tooling", "media"],
    "format": ["Avro", "Parquet", "MessagePack", "CSV", "CBOR", "Arrow", "YAML", "XML"],
    "region": ["Frankfurt", "Singapore", "Oregon", "Tokyo", "Mumbai", "Sydney", "Dublin", "Seoul"],
    "library": ["libcurl", "OpenSSL", "ImageMagick", "ffmpeg", "zlib", "glibc", "librdkafka", "libxml2"],
    "day": ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"],
}
# A key, a statement about service {s}, and a question that it answers.
TOPICS = [
    ("timeout", "Calls to {s} time out after {n} seconds.", "{s} request deadline"),
    ("store", "{s} keeps its state in {store}, under the prefix {u}_v{d}.", "where does {s} store data"),
    ("language", "{s} is written in {language} and builds in about {d} minutes.", "{s} 是什么语言写的"),
    ("owner", "The {team} team owns {s} and reviews its changes.", "who maintains {s}"),
    ("port", "{s} listens on port {p} behind the internal load balancer.", "{s} 监听哪个端口"),
    ("region", "{s} runs only in {region}, for reasons of data residency.", "where is {s} hosted"),
    ("format", "{s} writes its output as {format}, one file every {n} minutes.", "{s} output file format"),
    ("", "{s} segfaulted on start until {library} was pinned to {d}.{n}.", "{s} crash at startup"),
    ("", "The slow start of {s} came from loading {p} rules one query at a time.", "why did {s} boot slowly"),
    ("", "Tests of {s} fail near midnight because a fixture reads the local date.", "{s} flaky test"),
    ("replicas", "{s} runs {d} replicas by day and scales to {n} at peak.", "{s} 有几个副本"),
    ("release_day", "New versions of {s} go out each {day} after the smoke tests.", "when is {s} released"),
    ("", "{U}_MAX_INFLIGHT caps how many requests {s} handles at once; it is {n}.", "{U}_MAX_INFLIGHT"),
    ("", "The entry point of {s} is services/{u}/main, which also registers its metrics.", "services/{u}/main"),
    ("", '"connection reset by peer" in {s} meant idle sockets outlived the NAT entry.', "{s} connection reset"),
    ("log_level", "{s} logs at warning level and samples one request in {p}.", "{s} 日志级别"),
    ("", "We chose polling for {s} because its partners can't receive callbacks.", "why does {s} poll"),
    ("quota", "Each tenant of {s} gets {p} calls an hour.", "{s} rate limit"),
    ("", "A leak in {s} was traced to an unbounded map of {format} decoders.", "{s} memory growth"),
    ("", "Dashboards for {s} are in the {team} folder, next to its runbook.", "{s} 看板在哪"),
    ("", "{s} rejects payloads above {n} MB with a descriptive error.", "{s} maximum payload size"),
    ("", "Upgrading {library} made {s} {n}% faster on large inputs.", "what sped up {s}"),
    ("", "The staging copy of {s} shares a {store} instance with the {team} team.", "{s} staging setup"),
    ("", "Version {d} of the {s} API is deprecated and has {n} callers left.", "{s} 废弃的接口"),
    ("", "Running {s} on a laptop needs {d} GB of memory and a {store} container.", "{s} local development"),
    ("cache_ttl", "{s} 的查询结果缓存 {n} 分钟，写入时主动失效。", "{s} 缓存多久"),
    ("retries", "{s} 调用下游失败后最多重试 {d} 次，间隔逐次翻倍。", "{s} retry policy"),
    ("retention", "{s} 的原始数据保留 {n} 天，之后转入冷存储。", "how long does {s} keep data"),
    ("batch_size", "{s} 每批处理 {p} 条记录，再大会拖慢主库。", "{s} 批量大小"),
    ("schedule", "{s} 的全量任务每天凌晨 {d} 点跑，大约需要 {n} 分钟。", "{s} 定时任务几点执行"),
    ("", "{s} 上次故障的根因是证书过期，现在提前 {n} 天告警。", "{s} last outage cause"),
    ("", "{s} 出现过重复消费，后来用 {u}_dedup 表去重解决。", "{u}_dedup"),
    ("auth", "{s} 通过服务账号鉴权，令牌每 {n} 小时轮换一次。", "{s} 怎么认证"),
    ("", "{s} 的配置放在 deploy/{u}/values.yaml，改动由流水线同步。", "{s} 配置文件位置"),
    ("", "{s} 导出的文件在 Windows 上乱码，加上 BOM 之后正常了。", "{s} garbled export"),
    ("memory", "{s} 的容器内存上限是 {d}Gi，平时用到六成左右。", "{s} 内存限制"),
    ("", "{s} 的慢查询是缺少联合索引造成的，补上后从 {p} 毫秒降到 {d} 毫秒。", "{s} 数据库查询慢"),
    ("", "{s} 灰度时先放 {d}% 的流量，观察 {n} 分钟再全量。", "{s} gradual rollout"),
    ("coverage", "{s} 的单元测试覆盖率目前是 {n}%，缺口主要在异常分支。", "{s} 测试覆盖率"),
    ("", "{s} 依赖 {team} 团队的接口，对方维护期间会返回旧数据。", "{s} 的上游依赖"),
    ("", "{s} 的队列积压超过 {p} 条时会通知值班同学。", "{s} queue backlog alert"),
    ("", "{s} 在 {region} 有一套冷备，切换大约需要 {n} 分钟。", "{s} 容灾方案"),
    ("", "{s} 当初没有用 {store}，是因为运维成本太高。", "{s} 为什么不用 {store}"),
    ("workers", "{s} 开了 {n} 个工作线程，再多反而因为锁竞争变慢。", "{s} 并发数"),
    ("", "{s} 的时间字段按 {region} 当地时间存储，是历史遗留问题。", "{s} time zone"),
    ("", "{s} 的文档由源码注释生成，发布在内部站点上。", "{s} 文档在哪里"),
    ("", "{s} 每月的云资源费用约 {p} 元，大头是出口带宽。", "{s} monthly cost"),
    ("", "{s} 的镜像基于 distroless，体积 {n} MB，里面没有 shell。", "{s} base image"),
    ("", "{s} 收到终止信号后会等 {n} 秒，让手上的请求处理完。", "{s} 优雅退出"),
    ("", "{s} 压测时单实例能到 {p} QPS，瓶颈在序列化。", "{s} throughput per instance"),
]


@dataclass(frozen=True)
class Sample:
    content: str
    key: str
    question: str


def samples(count: int, start: int = 0) -> list[Sample]:
    """The samples from number `start` on. Ranges that don't overlap share no text and no key."""
    if start + count > len(_order()):
        raise ValueError(f"There are only {len(_order()):,} samples.")
    return [_sample(number) for number in range(start, start + count)]


def rank_of(number: int) -> int:
    """The rank of a sample's level: one in 50 is confirmed, one in 5,000 locked, and the rest are observed."""
    return 1 if number % 50 else 2 if number % 5000 else 3


@cache
def _order() -> list[tuple[str, str, tuple[str, str, str]]]:
    combinations = list(product(AREAS, PARTS, TOPICS))
    random.Random(0).shuffle(combinations)
    return combinations


def _sample(number: int) -> Sample:
    area, part, (key, statement, question) = _order()[number]
    dice = random.Random(number)
    name = f"{area}_{part}"
    fields = {field: dice.choice(choices) for field, choices in VALUES.items()} | {
        "s": f"{area}-{part}",
        "u": name,
        "U": name.upper(),
        "d": dice.randint(2, 9),
        "n": dice.randint(10, 95),
        "p": dice.randint(10, 99) * 100,
    }
    return Sample(statement.format(**fields), key and f"{name}.{key}", question.format(**fields))
