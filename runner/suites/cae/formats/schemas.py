"""The schemas of the JSON documents, with MPAI's names for the fields."""

from typing import Annotated, ClassVar, Literal, Self, get_args

from pydantic import AfterValidator, Field, TypeAdapter, model_validator

from ctrun.runner.suites.cae.formats.documents import (
    Document,
    Integer,
    Many,
    Milliseconds,
    Number,
    Uuid,
)

Label = Literal["sp", "b", "sot", "eot", "da", "di", "m", "s", "wf", "pps", "ssv", "esv", "sb"]
LABELS: tuple[Label, ...] = get_args(Label)
RESTORABLE: tuple[Label, ...] = ("ssv", "esv", "sb")
Equalisation = Literal["IEC", "IEC1", "IEC2"]
MAX_OBJECTS = 16
_SPEEDS = (0.9375, 1.875, 3.75, 7.5, 15, 30)


def _known_speed(speed: float) -> float:
    if speed not in _SPEEDS:
        raise ValueError(f"a speed is one of {', '.join(map(str, _SPEEDS))}")
    return speed


Speed = Annotated[float, AfterValidator(_known_speed)]
Rate = Annotated[Integer, Field(gt=0)]


class Properties(Document):
    ReadingSpeedStandard: Speed | None = None
    ReadingEqualisationStandard: Equalisation | None = None
    WritingSpeedStandard: Speed | None = None
    WritingEqualisationStandard: Equalisation | None = None


class Irregularity(Document):
    misspellings: ClassVar = {"AudioBlockURI": "AudioFileURI"}

    IrregularityID: Uuid
    TimeLabel: Milliseconds
    Source: Literal["a", "v", "b"]
    IrregularityType: Label | None = None
    IrregularityProperties: Properties | None = None
    AudioFileURI: str | None = None
    ImageURI: str | None = None


class IrregularityFile(Document):
    Offset: Integer | None = None
    Irregularities: Many[Irregularity]


class Restoration(Document):
    misspellings: ClassVar = {
        "AppliedSampleFrequency": "AppliedSamplingFrequency",
        "ReadingBackwords": "ReadingBackwards",
        "OriginalEqualisationStandard": "AppliedEqualisationStandard",
    }

    RestorationID: Uuid
    RestoredAudioFileURI: str
    PreservationAudioFileStart: Milliseconds
    PreservationAudioFileEnd: Milliseconds
    ReadingBackwards: bool
    AppliedSamplingFrequency: Rate
    AppliedSpeedStandard: Speed | None = None
    AppliedEqualisationStandard: Equalisation | None = None


class EditingList(Document):
    misspellings: ClassVar = {"OriginalSampleFrequency": "OriginalSamplingFrequency"}

    OriginalSamplingFrequency: Rate
    OriginalSpeedStandard: Speed | None = None
    OriginalEqualisationStandard: Equalisation | None = None
    Restorations: Many[Restoration]


class Section(Document):
    SegmentStart: Milliseconds
    SegmentEnd: Milliseconds


class DamagedList(Document):
    DamagedSections: Many[Section]


class Intonation(Document):
    pitch: Number
    intensity: Number
    duration: Number


class Features1(Document):
    intonations: Many[Intonation]
    unit: str


class Emotion(Document):
    EmotionType: str | None = None
    EmotionName: str | None = None
    EmotionDegree: Annotated[str, Field(pattern="(?i)^(high|medium|low)$")] | None = None
    EmotionSetName: str | None = None


class Microphone(Document):
    MicrophoneID: Integer | str
    xCoord: Number
    yCoord: Number
    zCoord: Number
    directivity: Integer = 0


class ArrayGeometry(Document):
    ArrayType: Annotated[Integer, Field(ge=0, le=3)]
    ArrayScat: Annotated[Integer, Field(ge=0, le=1)]
    ArrayFilterURI: str | None = None
    SamplingRate: Annotated[Integer, Field(ge=0, le=8)]
    SampleType: Annotated[Integer, Field(ge=0, le=4)]
    BlockSize: Annotated[Integer, Field(ge=256)]
    NumberOfMicrophones: Integer
    MicrophoneAttributes: Many[Microphone]


class SpeechObject(Document):
    SpeechID: Uuid
    ChannelID: Annotated[Integer, Field(ge=1, le=MAX_OBJECTS)]
    AzimuthDirection: Annotated[float, Field(ge=-360, le=360)]
    ElevationDirection: Annotated[float, Field(ge=-90, le=90)]
    Distance: Number | None = None
    DistanceFlag: bool | Integer | None = None


class SceneBlock(Document):
    BlockIndex: Integer
    BlockStart: Number
    BlockEnd: Number
    SpeechCount: Integer
    SourceDetectionMask: object = None
    SpeechList: Many[SpeechObject]

    @model_validator(mode="after")
    def _check_count(self) -> Self:
        channels = {speech.ChannelID for speech in self.SpeechList}
        if not self.SpeechCount == len(self.SpeechList) == len(channels):
            raise ValueError("SpeechCount must count SpeechList, each with its own ChannelID")
        return self


IRREGULARITY_FILE = TypeAdapter(IrregularityFile)
EDITING_LIST = TypeAdapter(EditingList)
DAMAGED_LIST = TypeAdapter(DamagedList)
FEATURES1 = TypeAdapter(Features1)
EMOTION_LIST: TypeAdapter[list[Emotion]] = TypeAdapter(Many[Emotion])
TEXT_LIST: TypeAdapter[list[str]] = TypeAdapter(Annotated[Many[str], Field(min_length=1)])
ARRAY_GEOMETRY = TypeAdapter(ArrayGeometry)
SCENE: TypeAdapter[list[SceneBlock]] = TypeAdapter(Many[SceneBlock])
NUMBERS: TypeAdapter[list[float]] = TypeAdapter(Many[Number])
