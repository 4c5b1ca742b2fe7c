"""The loops that every event passes through, in Java, and their way to the executors.

As Spark SQL they take over twice as long. Janino compiles them: it comes with Spark, so no JDK is needed, but
it knows no generics and no lambdas.
"""

import shutil
from functools import lru_cache
from pathlib import Path
from typing import Any

from pyspark import SparkContext, SparkFiles
from pyspark.sql import DataFrame, SparkSession

_PACKAGE = "onemaster"


def new(spark: SparkSession, class_name: str) -> Any:
    """An instance of one of this folder's classes, which can be sent to any executor."""
    return _class_loader(spark.sparkContext).loadClass(f"{_PACKAGE}.{class_name}").newInstance()


def internal_rows(frame: DataFrame) -> Any:
    """A JavaRDD of Spark's own rows, each of which is valid only until the next."""
    # The code is generated here and now, and takes its settings from the thread's session, if it has one.
    spark = frame.sparkSession._jsparkSession
    spark.setActiveSession(spark)
    return frame._jdf.queryExecution().toRdd().toJavaRDD()


def frame_of(spark: SparkSession, rows: Any, columns: str) -> DataFrame:
    return DataFrame(spark._jsparkSession.createDataFrame(rows, struct_type(spark, columns)), spark)


def struct_type(spark: SparkSession, columns: str) -> Any:
    jvm: Any = spark._jvm
    return jvm.org.apache.spark.sql.types.StructType.fromDDL(columns)


@lru_cache(maxsize=1)
def _class_loader(context: SparkContext) -> Any:
    jvm: Any = context._jvm
    gateway: Any = context._gateway

    def files(*paths: Path) -> Any:
        array = gateway.new_array(jvm.java.io.File, len(paths))
        for position, path in enumerate(paths):
            array[position] = jvm.java.io.File(str(path))
        return array

    classes = Path(SparkFiles.getRootDirectory(), "onemaster-classes")  # Spark removes it when it ends
    compiler = jvm.org.codehaus.janino.Compiler()
    sparks_loader = jvm.java.lang.Thread.currentThread().getContextClassLoader()
    compiler.setIClassLoader(jvm.org.codehaus.janino.ClassLoaderIClassLoader(sparks_loader))
    compiler.setDestinationDirectory(jvm.java.io.File(str(classes)), True)
    compiler.compile(files(*sorted(Path(__file__).parent.glob("*.java"))))
    jar = Path(shutil.make_archive(str(classes), "zip", classes)).rename(classes.with_suffix(".jar"))
    context._jsc.addJar(jar.as_uri())
    urls = gateway.new_array(jvm.java.net.URL, 1)
    urls[0] = jvm.java.net.URL(jar.as_uri())
    return jvm.java.net.URLClassLoader(urls, sparks_loader)
