//! Each vendor's columns and units.

use super::Eye::{Left, Right};
use super::layout::{Layout, PLAIN, Rows, Surface, Vendor};
use crate::import::coordinates::Coordinates;
use crate::import::time_units::TimeUnit;

pub const ALL: [Vendor; 8] =
    [DATA_VIEWER, TOBII_PRO_LAB, TOBII_STUDIO, SMI_BEGAZE, SMI_IDF, PUPIL_CORE, PUPIL_CLOUD, GAZEPOINT];

#[rustfmt::skip]
const DATA_VIEWER: Vendor = {
    const REPORT: Layout = Layout {
        participant: &["recordingsessionlabel", "datafile", "sessionname"],
        trial: &["trialindex", "triallabel"],
        stimulus: &["stimulus", "image", "imagename", "imagefile", "picture", "picturename", "stim"],
        ..PLAIN
    };
    const SAMPLES: Layout = Layout {
        format: "EyeLink Data Viewer sample report",
        time: &["timestamp"],
        unused: &["left*", "right*", "average*", "sample*", "resolution*", "htarget*"],
        ..REPORT
    };
    Vendor {
        name: "EyeLink Data Viewer",
        marks: &["currentfix*", "currentsac*", "recordingsessionlabel", "leftinblink", "rightinblink", "averagegazex"],
        needs: "CURRENT_FIX_X and CURRENT_FIX_Y (and CURRENT_FIX_START and CURRENT_FIX_DURATION) in a fixation report, \
                or TIMESTAMP and an eye's GAZE_X and GAZE_Y in a sample report",
        layouts: &[
            Layout {
                format: "EyeLink Data Viewer fixation report", rows: Rows::Fixations, clock: false,
                x: &["currentfixx"], y: &["currentfixy"], eye_column: &["eyeused"],
                time: &["currentfixstart"], duration: &["currentfixduration"], end: &["currentfixend"],
                event_index: &["currentfixindex"],
                ..REPORT
            },
            Layout { eye: Some(Left), x: &["leftgazex"], y: &["leftgazey"], ..SAMPLES },
            Layout { eye: Some(Right), x: &["rightgazex"], y: &["rightgazey"], ..SAMPLES },
            Layout { x: &["averagegazex"], y: &["averagegazey"], ..SAMPLES },
        ],
    }
};

#[rustfmt::skip]
const TOBII_PRO_LAB: Vendor = {
    const SAMPLES: Layout = Layout {
        format: "Tobii Pro Lab data export",
        time: &["recordingtimestamp"], time_unit: None, sensor: &["sensor"],
        participant: &["participantname", "participant"], recording: &["recordingname"],
        stimulus: &["presentedstimulusname", "presentedmedianame"],
        unused: &[
            "computertimestamp", "eyetrackertimestamp", "exportdate", "projectname", "recording*", "average*", "event",
            "eventvalue", "gaze*", "pupilposition*", "eyeopenness*", "eyeposition*", "validity*", "fixationpoint*",
            "eyemovement*", "originalmedia*", "clientarea*", "viewport*", "fullpage*", "mouseposition*", "gyro*",
            "accelerometer*", "magnetometer*", "ungrouped", "sensor", "mappedeyemovement*", "assistedmapping*", "manuallymapped*",
        ],
        ..PLAIN
    };
    const FIXATIONS: Layout = Layout {
        rows: Rows::Repeated, sensor: &[],
        event_type: &["eyemovementtype"], event_index: &["eyemovementtypeindex"],
        duration: &["eyemovementeventduration", "gazeeventduration"],
        ..SAMPLES
    };
    Vendor {
        name: "Tobii Pro Lab",
        marks: &["eyemovementtype", "presentedstimulusname", "computertimestamp", "mappedfixationx*", "gazepointxdacspx", "recordingfixationfiltername"],
        needs: "Recording timestamp, Eye movement type, Eye movement type index, the event's duration and Fixation point \
                (or Gaze point), as a data export",
        layouts: &[
            Layout { x: &["fixationpointxdacspx", "fixationpointx"], y: &["fixationpointydacspx", "fixationpointy"], ..FIXATIONS },
            Layout { x: &["fixationpointxmcspx"], y: &["fixationpointymcspx"], surface: Surface::Media, ..FIXATIONS },
            Layout {
                x: &["fixationpointxmcsnorm"], y: &["fixationpointymcsnorm"],
                surface: Surface::Media, coordinates: Coordinates::FRACTIONS,
                ..FIXATIONS
            },
            Layout { rows: Rows::Marked, x: &["mappedfixationx*"], y: &["mappedfixationy*"], surface: Surface::Mapped, ..SAMPLES },
            Layout { x: &["gazepointxdacspx", "gazepointx"], y: &["gazepointydacspx", "gazepointy"], ..SAMPLES },
            Layout { eye: Some(Left), x: &["gazepointleftxdacspx", "gazepointleftx"], y: &["gazepointleftydacspx", "gazepointlefty"], ..SAMPLES },
            Layout { eye: Some(Right), x: &["gazepointrightxdacspx", "gazepointrightx"], y: &["gazepointrightydacspx", "gazepointrighty"], ..SAMPLES },
            Layout { x: &["gazepointxmcspx"], y: &["gazepointymcspx"], surface: Surface::Media, ..SAMPLES },
            Layout { x: &["gazepointxmcsnorm"], y: &["gazepointymcsnorm"], surface: Surface::Media, coordinates: Coordinates::FRACTIONS, ..SAMPLES },
            Layout { x: &["mappedgazedatax*"], y: &["mappedgazedatay*"], surface: Surface::Mapped, ..SAMPLES },
        ],
    }
};

#[rustfmt::skip]
const TOBII_STUDIO: Vendor = {
    const THREE: Layout = Layout {
        format: "Tobii Studio 3 export",
        time: &["recordingtimestamp"],
        participant: &["participantname"], recording: &["recordingname"], stimulus: &["medianame", "scenename"],
        unused: &[
            "exportdate", "studio*", "recording*", "fixation*", "segment*", "scenesegment*", "localtimestamp", "eyetrackertimestamp",
            "mouseevent*", "keypress*", "externalevent*", "event*", "saccad*", "gaze*", "strictaverage*", "eyepos*", "cam*",
            "distance*", "validity*", "irmarker*", "pupilglasses*", "absolute*", "relative*", "datetimestamp*", "number",
            "data1", "data2", "descriptor", "mapped*", "microsecondtimestamp", "webgroupimage",
        ],
        ..PLAIN
    };
    const TWO: Layout = Layout { format: "Tobii Studio 2 export", time: &["timestamp"], stimulus: &["stimuliname"], ..THREE };
    Vendor {
        name: "Tobii Studio",
        marks: &["gazeeventtype", "studioversionrec", "fixationpointxmcspx", "gazepointxadcspx", "gazepointxmcspx", "mappedfixationpointx", "gazepointxleft"],
        needs: "RecordingTimestamp, FixationIndex, GazeEventDuration and FixationPointX and Y (or GazePointX and Y)",
        layouts: &[
            Layout {
                rows: Rows::Repeated, x: &["fixationpointxmcspx"], y: &["fixationpointymcspx"], surface: Surface::Media,
                event_type: &["gazeeventtype"], event_index: &["fixationindex"], duration: &["gazeeventduration"],
                ..THREE
            },
            Layout {
                rows: Rows::Repeated, x: &["mappedfixationpointx"], y: &["mappedfixationpointy"], surface: Surface::Media,
                event_index: &["fixationindex"], duration: &["fixationduration"],
                ..TWO
            },
            Layout { x: &["gazepointxadcspx"], y: &["gazepointyadcspx"], sensor: &["gazepointindex", "eyetrackertimestamp"], ..THREE },
            Layout { x: &["gazepointxmcspx"], y: &["gazepointymcspx"], sensor: &["gazepointindex", "eyetrackertimestamp"], surface: Surface::Media, ..THREE },
            Layout { x: &["gazepointx"], y: &["gazepointy"], sensor: &["number"], ..TWO },
        ],
    }
};

#[rustfmt::skip]
const SMI_BEGAZE: Vendor = {
    const RAW: Layout = Layout {
        format: "SMI BeGaze raw data",
        time: &["recordingtime"], sensor: &["categorygroup"],
        participant: &["participant", "subject"], trial: &["trial"], stimulus: &["stimulus"],
        unused: &["timeofday*", "pointofregard*", "category*", "index*", "gazevector*", "eyeposition*", "pupilposition*", "export*", "trialstart*", "color"],
        ..PLAIN
    };
    const BOTH: Layout = Layout { x: &["pointofregardbinocularx"], y: &["pointofregardbinoculary"], ..RAW };
    const LEFT: Layout = Layout { eye: Some(Left), x: &["pointofregardleftx"], y: &["pointofregardlefty"], ..RAW };
    const RIGHT: Layout = Layout { eye: Some(Right), x: &["pointofregardrightx"], y: &["pointofregardrighty"], ..RAW };
    Vendor {
        name: "SMI BeGaze",
        marks: &["eventstarttrialtime", "pointofregard*", "categorybinocular", "categoryleft", "categoryright"],
        needs: "Event Start Trial Time, Event Duration and Fixation Position in the event statistics, or RecordingTime \
                and Point of Regard in the raw data",
        layouts: &[
            Layout {
                format: "SMI BeGaze event statistics", rows: Rows::Repeated, clock: false, sensor: &[],
                x: &["fixationpositionx", "visualintakepositionx"], y: &["fixationpositiony", "visualintakepositiony"],
                time: &["eventstarttrialtime"], duration: &["eventduration"], end: &["eventendtrialtime"],
                event_type: &["category"], event_index: &["index"], eye_column: &["eyelr"],
                ..RAW
            },
            Layout { rows: Rows::Marked, event_type: &["categorybinocular"], event_index: &["indexbinocular"], ..BOTH },
            Layout { rows: Rows::Marked, event_type: &["categoryleft"], event_index: &["indexleft"], ..LEFT },
            Layout { rows: Rows::Marked, event_type: &["categoryright"], event_index: &["indexright"], ..RIGHT },
            BOTH,
            LEFT,
            RIGHT,
        ],
    }
};

/// The fixation table of the export that holds several tables.
#[rustfmt::skip]
pub const SMI_EVENTS: Layout = Layout {
    format: "SMI BeGaze event export", rows: Rows::Fixations,
    x: &["locationx"], y: &["locationy"], event_type: &["eventtype"], trial: &["trial"],
    time: &["start"], time_unit: Some(TimeUnit::Us), duration: &["duration"], duration_unit: TimeUnit::Us, end: &["end"],
    unused: &["column*", "number", "plane"],
    ..PLAIN
};

#[rustfmt::skip]
const SMI_IDF: Vendor = {
    const SAMPLES: Layout = Layout {
        format: "SMI sample export",
        time: &["time"], time_unit: Some(TimeUnit::Us), sensor: &["type"], trial: &["trial"], stimulus: &["stimulus"],
        unused: &[
            "lraw*", "rraw*", "lcr*", "rcr*", "lpor*", "rpor*", "bpor*", "lepos*", "repos*", "lgvec*", "rgvec*", "lplane", "rplane",
            "timing", "latency", "frame", "aux1", "leventinfo", "reventinfo", "beventinfo",
        ],
        ..PLAIN
    };
    const BOTH: Layout = Layout { x: &["bporx"], y: &["bpory"], ..SAMPLES };
    const LEFT: Layout = Layout { eye: Some(Left), x: &["lporx"], y: &["lpory"], ..SAMPLES };
    const RIGHT: Layout = Layout { eye: Some(Right), x: &["rporx"], y: &["rpory"], ..SAMPLES };
    Vendor {
        name: "SMI",
        marks: &["lporx", "rporx", "bporx", "lrawx", "rrawx"],
        needs: "the gaze position (POR)",
        layouts: &[
            Layout { rows: Rows::Marked, event_type: &["beventinfo"], ..BOTH },
            Layout { rows: Rows::Marked, event_type: &["leventinfo"], ..LEFT },
            Layout { rows: Rows::Marked, event_type: &["reventinfo"], ..RIGHT },
            BOTH,
            LEFT,
            RIGHT,
        ],
    }
};

#[rustfmt::skip]
const PUPIL_CORE: Vendor = {
    const SAMPLES: Layout = Layout {
        format: "Pupil Core gaze positions",
        x: &["normposx"], y: &["normposy"], coordinates: Coordinates::FRACTIONS_UPWARDS, surface: Surface::SceneCamera,
        time: &["gazetimestamp"], time_unit: Some(TimeUnit::S), valid: &["confidence"],
        unused: &["basedata", "gazepoint3d*", "eyecenter*", "gazenormal*", "xscaled", "yscaled", "world*"],
        ..PLAIN
    };
    const FIXATIONS: Layout = Layout {
        format: "Pupil Core fixations", rows: Rows::Fixations, time: &["starttimestamp"], duration: &["duration"], valid: &[],
        ..SAMPLES
    };
    Vendor {
        name: "Pupil Core",
        marks: &["basedata", "onsurf", "onsrf", "startframeindex"],
        needs: "Pupil Player's fixation detector or raw data exporter: fixations.csv or gaze_positions.csv",
        layouts: &[
            Layout {
                format: "Pupil Core fixations on a surface", rows: Rows::Repeated, surface: Surface::Mapped,
                event_index: &["fixationid", "id"], valid: &["onsurf", "onsrf"],
                ..FIXATIONS
            },
            FIXATIONS,
            Layout { format: "Pupil Core gaze on a surface", x: &["xnorm"], y: &["ynorm"], surface: Surface::Mapped, ..SAMPLES },
            Layout { time: &["gazetimestamp", "timestamp"], ..SAMPLES },
        ],
    }
};

#[rustfmt::skip]
const PUPIL_CLOUD: Vendor = {
    const SAMPLES: Layout = Layout {
        format: "Pupil Cloud gaze",
        x: &["gazexpx"], y: &["gazeypx"], surface: Surface::SceneCamera, time: &["timestampns"], valid: &["worn"],
        participant: &["wearername", "recordingid"], trial: &["sectionid"],
        unused: &["azimuth*", "elevation*"],
        ..PLAIN
    };
    const FIXATIONS: Layout = Layout {
        format: "Pupil Cloud fixations", rows: Rows::Fixations, x: &["fixationxpx"], y: &["fixationypx"],
        time: &["starttimestampns"], duration: &["durationms"], end: &["endtimestampns"],
        ..SAMPLES
    };
    Vendor {
        name: "Pupil Cloud",
        marks: &["starttimestampns", "timestampns"],
        needs: "fixations.csv or gaze.csv, from the timeseries data or an enrichment",
        layouts: &[
            Layout {
                format: "Pupil Cloud fixations on a surface", surface: Surface::Mapped, coordinates: Coordinates::FRACTIONS,
                x: &["fixationxnormalized"], y: &["fixationynormalized"], valid: &["fixationdetectedonsurface"],
                ..FIXATIONS
            },
            Layout {
                format: "Pupil Cloud fixations on a reference image", surface: Surface::Mapped,
                valid: &["fixationdetectedinreferenceimage"],
                ..FIXATIONS
            },
            FIXATIONS,
            Layout {
                format: "Pupil Cloud gaze on a surface", surface: Surface::Mapped, coordinates: Coordinates::FRACTIONS,
                x: &["gazepositiononsurfacexnormalized"], y: &["gazepositiononsurfaceynormalized"], valid: &["gazedetectedonsurface"],
                ..SAMPLES
            },
            Layout {
                format: "Pupil Cloud gaze on a reference image", surface: Surface::Mapped,
                x: &["gazepositioninreferenceimagex"], y: &["gazepositioninreferenceimagey"], valid: &["gazedetectedinreferenceimage"],
                ..SAMPLES
            },
            SAMPLES,
        ],
    }
};

#[rustfmt::skip]
const GAZEPOINT: Vendor = {
    const SAMPLES: Layout = Layout {
        format: "Gazepoint export",
        coordinates: Coordinates::FRACTIONS, time: &["time", "time1*", "time2*"], time_unit: Some(TimeUnit::S), clock: false,
        recording: &["mediaid"], stimulus: &["medianame"],
        unused: &[
            "cnt", "time", "time1*", "time2*", "timetick*", "fpog*", "bpog*", "lpog*", "rpog*", "cx", "cy", "cs", "lpc*", "rpc*", "lps", "rps",
            "lpv", "rpv", "lpd", "rpd", "bk*", "lpmmv", "rpmmv", "dialv", "gsrv", "hrv", "ttlv", "pixs", "pixv", "saccade*", "vidframe",
        ],
        ..PLAIN
    };
    Vendor {
        name: "Gazepoint",
        marks: &["fpogx", "fpogid", "bpogx", "lpogx", "rpogx"],
        needs: "FPOGX, FPOGY, FPOGS, FPOGD, FPOGID and FPOGV, or TIME, BPOGX and BPOGY",
        layouts: &[
            Layout {
                rows: Rows::Growing, x: &["fpogx"], y: &["fpogy"], valid: &["fpogv"], event_index: &["fpogid"],
                time: &["fpogs"], duration: &["fpogd"], duration_unit: TimeUnit::S,
                ..SAMPLES
            },
            Layout { x: &["bpogx"], y: &["bpogy"], valid: &["bpogv"], ..SAMPLES },
            Layout { eye: Some(Left), x: &["lpogx"], y: &["lpogy"], valid: &["lpogv"], ..SAMPLES },
            Layout { eye: Some(Right), x: &["rpogx"], y: &["rpogy"], valid: &["rpogv"], ..SAMPLES },
        ],
    }
};
